// What the binary makes of recordings (src/recording/report.rs and src/compare).

import type { Blocker, Frame, Phase, Stall } from '../../index'
import type { Features, Figures } from './index'

/** A stretch of wall-clock time, over all threads that were recorded in it. Rates are for one thread. */
export interface Point {
  /** Its middle. Points are in order, at most 480, and not evenly spaced. */
  at: number
  elapsedMs: number
  lagP50Ms: number
  lagP99Ms: number
  lagMaxMs: number
  /** Shares of elapsed time, which add up to the utilization. */
  phaseShares: Record<Phase, number>
  requestsPerSecond: number
  largeDrainsPerSecond: number | null
  longestDrainMs: number | null
}

/** A block that reached `hangAfterMs`, or of a second or more that its recording ends in. */
export interface Hang {
  pid: number
  threadId: number
  startedAt: number
  /** When the recording last saw it. If it ended, its stall has the whole length. */
  blockedMs: number
  /** If not, its time is in no other figure. */
  ended: boolean
  phase: Phase | null
  stack: Frame[] | null
}

export interface Report {
  figures: Figures
  /** What every interval measured. */
  features: Features
  stallsByCause: Record<NonNullable<Stall['cause']>, number>
  /** Longest first, at most 32. */
  hangs: Hang[]
  runs: number
  intervals: number
  nodeVersions: string[]
  labels: Record<string, string[]>
  skipped: {
    foreignLines: number
    damagedLines: number
    firstDamaged: string | null
    duplicates: number
    otherFiles: number
  }
  /** Sentences on what was skipped or left out. They can hold file names. */
  notes: string[]
  timeline: Point[]
  /** Values at quantiles from 0 to 0.9999, evenly spaced in nines. */
  curves: { quantiles: number[], lagMs: number[], tasksMs: number[] | null, drainsMs: number[] | null }
}

export type Verdict = 'regressed' | 'improved' | 'unchanged' | 'inconclusive'

export interface Change {
  metric: string
  label: string
  unit: 'ms' | ''
  /** The value in a typical run or interval. */
  before: number
  after: number
  /** `after / before`, or null from zero. */
  ratio: number | null
  /** The 95% confidence interval of `after - before`. */
  low: number
  high: number
  verdict: Verdict
  /** False for figures that only explain the verdict. */
  decides: boolean
}

export interface Comparison {
  verdict: Verdict
  /** Sentences, which can hold function and file names. */
  summary: string[]
  /** Sentences, with both sides' notes among them. */
  warnings: string[]
  evidence: { unit: 'run' | 'interval', before: number, after: number }
  /** Empty when there is too little data. */
  changes: Change[]
  newBlockers: Blocker[]
}

export interface Compared {
  comparison: Comparison
  before: Report
  after: Report
}
