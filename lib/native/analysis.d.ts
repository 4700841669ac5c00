// The analyser's functions (crates/analysis), and what they make of recordings. Strings that carry data are JSON.

import type { Blocker, Frame, Phase, ProfileFormat, Stall } from '../../index'
import type { Detail, SampledTime } from './detail'
import type { Features, ShownFigures as Figures } from './index'

/** A stretch of wall-clock time, over all threads that were recorded in it. Rates are for one thread. */
export interface Point {
  /** Its middle. Points are in order, at most 480, and not evenly spaced. */
  at: number
  /** What its intervals cover. With several threads, neighbours overlap. */
  from: number
  to: number
  elapsedMs: number
  lagP50Ms: number
  lagP99Ms: number
  lagMaxMs: number
  /** Shares of elapsed time, which add up to the utilization. */
  phaseShares: Record<Phase, number>
  requestsPerSecond: number
  largeDrainsPerSecond: number | null
  longestDrainMs: number | null
  /** The highest of any thread. Only the page's script has it. */
  memoryMb?: Record<'heapLive' | 'external' | 'rss', number | null>
}

/** How one figure of one thread's memory went. */
export interface Course {
  firstBytes: number
  peakBytes: number
  lastBytes: number
  from: number
  to: number
}

/** A block that reached `hangAfterMs`, or of a second or more that its recording ends in. */
export interface Hang {
  host?: string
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

/** An alert of one thread, from when it fired until it resolved. */
export interface RecordedAlert {
  name: string
  metric: string
  route: string | null
  /** For a rule on `unanswered`: the route that had the most. */
  worstRoute?: string
  host?: string
  pid: number
  threadId: number
  limit: number
  /** When it fired. */
  value: number
  /** It can lie before the report's span. */
  firedAt: number
  /** How long before that the first window that was over the limit began. Older recordings lack it. */
  lookbackMs?: number
  /** `null` if it was still firing at `lastSeenAt`. */
  resolvedAt: number | null
  /** `resolvedAt`, or else the end of the last interval that has it. */
  lastSeenAt: number
  /** These three are what dominated the rule's window when it fired. */
  phase: Phase | null
  cause: Stall['cause']
  /** The worst blocker's nearest frame of own code, or else the blocker itself. */
  blocker: Frame | null
}

/** What `--since` and `--until` came to, and what all the input covers. */
export interface Range {
  since: number | null
  until: number | null
  recordedFrom: number
  recordedTo: number
}

/** The loop's own figures for some of a report's threads. Their lists are empty. */
export interface Threads {
  runs: number
  figures: Figures
}

export interface Host {
  host: string
  requests: number
  stalls: number
  stalledMs: number
  lagMaxMs: number
}

export interface Report {
  figures: Figures
  /** `null` unless some threads served requests and some did not. */
  roles: { serving: Threads, others: Threads } | null
  /** What every interval measured. */
  features: Features
  stallsByCause: Record<NonNullable<Stall['cause']>, number>
  /** For each of `figures.stalls.longest`. */
  stallHosts: (string | null)[]
  /** The most stalled first. Lines of earlier releases name none. */
  hosts: Host[]
  /** The heap's is of the thread nearest its limit, and the others of where they grew most. `native` is resident memory unknown to V8, if it grew. */
  memoryCourses: Record<'heapLive' | 'external' | 'native', Course | null>
  /** Longest first, at most 32. */
  hangs: Hang[]
  /** In the order in which they fired; at most 512, the longest. */
  alerts: RecordedAlert[]
  /** `null` if everything was read. */
  range: Range | null
  runs: number
  intervals: number
  nodeVersions: string[]
  labels: Record<string, string[]>
  /** `Skipped` of crates/analysis/src/recording/read.rs. */
  skipped: Record<string, number | string | null>
  /** Sentences on what was skipped or left out. They can hold file names. */
  notes: string[]
  timeline: Point[]
  /** Values at quantiles from 0 to 0.9999, evenly spaced in nines. */
  curves: { quantiles: number[], lagMs: number[], tasksMs: number[] | null, drainsMs: number[] | null }
  /** The least and the greatest. Null if no line says. */
  stallThresholdsMs: [number, number] | null
  profile: SampledTime | null
  /** Only if it was asked for: what a page needs to narrow the report to a range or a thread. */
  detail: Detail | null
}

export type Verdict = 'regressed' | 'improved' | 'unchanged' | 'inconclusive'

export interface Change {
  metric: string
  label: string
  unit: 'ms' | ''
  /** Null for the leading role. */
  role: string | null
  route: string | null
  /** Over all of a side's steady intervals. */
  before: number
  after: number
  /** `after / before`, or null from zero. */
  ratio: number | null
  /** The 95% confidence interval of `after - before`. */
  low: number
  high: number
  /** An unchanged figure has `high` below this. */
  margin: number
  verdict: Verdict
  /** False for figures that only explain the verdict, or were set aside. */
  decides: boolean
  setAside: 'noise' | 'traffic' | 'mix' | 'attribution' | 'unrouted' | 'fewRequests' | 'buckets' | null
}

/** What a typical thread of the leading role did before its steady part. */
export interface Startup {
  startupMs: number
  leftOutMs: number
  ownMs: number
  /** `null` in the JSON of a verdict from Prometheus. */
  longestBlockMs: number
}

export interface Blocking {
  meanMs: number
  perSecond: number
}

export interface Comparison {
  verdict: Verdict
  /** Sentences, which can hold function and file names. */
  summary: string[]
  /** Sentences, with both sides' notes among them. */
  warnings: string[]
  /** A canary's unit is `process`. It also has the time in which both sides ran, and their labels. */
  evidence: { unit: 'run' | 'interval' | 'process', before: number, after: number, from?: number, to?: number, labels?: string[] }
  /** Empty when there is too little data. */
  changes: Change[]
  warmup: { given: boolean, before: Startup, after: Startup }
  /** Maxima, which decide nothing. */
  peaks: Pick<Change, 'metric' | 'label' | 'unit' | 'before' | 'after'>[]
  limits: { metric: string, limit: number, value: number | null, route: string | null, exceeded: boolean }[]
  newHangs: Hang[]
  newBlockers: Blocker[]
  grownBlockers: (Blocker & { before: Blocking, after: Blocking })[]
}

/** The reports are of what the comparison's figures are of: the steady part of the leading role. */
export interface Compared {
  comparison: Comparison
  before: Report
  after: Report
}

/** The totals of some processes at each cut, as crates/analysis/src/scraped reads them. */
export interface ScrapedGroup {
  processes: number
  bornAt: number | null
  cuts: number[]
  series: { name: string, key: string, route: string | null, values: number[] }[]
}

export interface Scrapes {
  from: number
  to: number
  sliceMs: number
  sides: { groups: ScrapedGroup[], health: { targets: number, restarts: number, silent: number } }[]
}

/** A `Finding` of crates/analysis/src/compare/findings, or a `Note` of recording/report.rs, with its fields. */
export type Finding = { kind: string } & Record<string, any>
export type Role = { isWorker: boolean, servesRequests: boolean, script: string | null }
export type FoundChange = Omit<Change, 'label' | 'unit' | 'role'> & { role: Role | null }
export type FoundReport = Omit<Report, 'notes'> & { notes: Finding[] }
export type FoundComparison = Omit<Comparison, 'summary' | 'warnings' | 'changes' | 'peaks'> &
  { summary: Finding[], warnings: Finding[], changes: FoundChange[], peaks: Pick<Change, 'metric' | 'before' | 'after'>[] }

export type Download = { url: string, bytes: Buffer }
/** A path, or what a URL gave. */
export type Source = string | Download
/** `selection` is a `Selection` of lib/cli/recordings.js. */
export type Input = { sources: Source[], selection: string }
export type Follower = { readonly opaque: unique symbol }

/** Each throws an error that names the file. They give a `FoundReport` or a `FoundComparison`, which lib/wording words. */
export interface Analyser {
  report(input: Input, onProgress: (share: number) => void, withDetail: boolean): string
  isRecording(path: string): boolean
  profiledReport(input: Input, onProgress: (share: number) => void, format: ProfileFormat, withDetail: boolean): { report: string, profile?: Buffer }
  compare(before: Input, after: Input, onProgress: (share: number) => void, criteria?: string): string
  follow(paths: string[], where?: string): Follower
  addDownload(follower: Follower, download: Download, now: number): void
  /** Reads what has been added, and gives a `View` of lib/native/top.d.ts. */
  pollFollower(follower: Follower, now: number): string
  /** The series that `compareScrapes` needs, which takes `Scrapes`. */
  scrapedNames(): string[]
  compareScrapes(scrapes: string, criteria: string): string
  /** From `[metric, windowMs][]` to `(number | null)[]`. */
  baselineValues(paths: string[], queries: string): string
}
