// What only the page needs of recordings (crates/analysis/src/recording/detail and crates/analysis/src/recording/stack_table.rs).

import type { Frame, Phase, Stall, TimedRequest } from '../../index'

/** The node of a stack's innermost frame. */
export type StackId = number | null

export interface StackTable {
  /** The frames of one function share the number. */
  frames: [frame: Frame, functionNumber: number][]
  nodes: [caller: StackId, frame: number][]
}

/** Only the frame of a sample's hotspot has a line. */
export interface SampleTable {
  stacks: StackTable
  samples: [stack: StackId, route: string | null, lacksCallers: boolean][]
  /** By function's number, ascending: the line on which it begins, if known, and those that it was seen on. None for Node's. */
  lines: number[][]
}

export interface SampledTime extends SampleTable {
  /** For each sample. */
  timesMs: number[]
}

export interface Thread {
  run: string
  host?: string
  pid: number
  threadId: number
  script?: string
  labels: Record<string, string>
  /** When its recording began. Null without the first line. */
  startedAt: number | null
}

/** The intervals of one thread, or of all, whose middles lie in one step. In the order of thread and step. */
export type Cell = [thread: number, step: number, from: number, to: number, tallies: [keyGaps: number[], values: number[]]]

export interface PackedGrid {
  stepMs: number
  /** `Cell[]` as JSON, gzipped and in base64. */
  cells: string
}

export type LayerName = 'loop' | 'work' | 'profile'

export interface KeptStall extends Omit<Stall, 'stack'> {
  stack: StackId
  /** Past the end of `threads` for one that there was no room for. */
  thread: number
  /** The middle of its interval. */
  at: number
}

export interface Detail {
  threads: Thread[]
  /** For each of the report's hangs and alerts. */
  hangThreads: (number | null)[]
  alertThreads: (number | null)[]
  /** A grid is null if it did not fit. So is `each` if there is only one thread. */
  layers: Record<LayerName, { all: PackedGrid | null, each: PackedGrid | null }>
  /** By thread. Each cell has what was open at its end, with the rows of `routes`, and the memory then. */
  ends: { grid: PackedGrid | null, memoryRow: number, ids: Pick<TimedRequest, 'requestId' | 'traceId'>[] }
  /** The rows of the layer `loop`. */
  loopRows: string[]
  /** The rows of the layer `work`: routes from 0, time of no route, and blockers from `firstBlockerRow`. */
  routes: string[]
  /** The columns of a route's statuses. */
  statuses: string[]
  blockers: { operation: string, recurring: boolean, phase: Phase, route: string | null, stack: StackId }[]
  unroutedRow: number
  firstBlockerRow: number
  /** The rows of the layer `profile`. */
  sampleTable: SampleTable
  /** Longest first: the `stallsPerStep` longest of each cell of the layer `loop`. */
  stalls: KeptStall[]
  stallsPerStep: number
  /** Of the stalls and the blockers. */
  stacks: StackTable
}
