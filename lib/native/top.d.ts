// The present state of recorded threads (crates/analysis/src/recording/recent.rs).

import type { Frame, Stall } from '../../index'
import type { Finding, RecordedAlert } from './analysis'
import type { ShownFigures as Figures } from './index'

export interface ThreadRow {
  host?: string
  pid: number
  threadId: number
  script?: string
  /** `silent`: its next line is overdue. */
  state: 'running' | 'blocked' | 'silent' | 'ended'
  /** This, `block` and `firing` are of its latest line. */
  seenAt: number
  block: { blockedMs: number, isHang: boolean, stack: Frame[] | null } | null
  firing: Omit<RecordedAlert, 'host' | 'pid' | 'threadId' | 'lastSeenAt'>[]
  /** Of its last 10 s, or of its last interval if that is longer. Only while it is running. */
  figures: {
    elapsedMs: number
    requests: number
    utilization: number
    starvedMs: number | null
    lagP99Ms: number
    lagMaxMs: number
    poolWaitP99Ms: number | null
    lookupWaitP99Ms: number | null
    memory: Figures['memory']
  } | null
}

export interface View {
  threads: ThreadRow[]
  /** The running threads' figures, merged. */
  figures: Figures | null
  /** Latest first. */
  stalls: (Stall & { host?: string, pid: number, threadId: number })[]
  notes: Finding[]
}
