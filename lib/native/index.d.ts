// The binary's functions (src/api). Strings that carry data are JSON.

import type { Alert, Metrics, Phase, Stall } from '../../index'

export interface Features {
  sixPhases: boolean
  tasks: boolean
  microtaskCount: boolean
  gc: boolean
  stacks: boolean
}

export interface Health {
  features: Features
  layoutFault: string | null
  failure: string | null
}

/** In answers from the binary a stack is an id, to be fetched with `stack` before the next call. */
export type RawStall = Omit<Stall, 'stack'> & { stack: number | null }
export type Figures = Omit<Metrics, 'status' | 'reason'>

export type Notice =
  | { type: 'stall', stall: RawStall }
  | { type: 'checkSourceMaps' }
  | { type: 'alert', alert: Alert }
  | { type: 'logInterval' }
  | { type: 'warning', message: string }

export type Series =
  | Phase | 'busy' | 'tasks' | 'drains' | 'perDrain' | 'nextTick' | 'gcMinor' | 'gcMajor' | 'gcIncremental' | 'gcWeakcb'

/** Ascending upper bounds, in seconds; for `perDrain`, in microtasks. */
export interface Bounds {
  lag: number[]
  series: Partial<Record<Series, number[]>>
}

/** `within[i]` is how much lies at or below bound i. For lag that is whole microseconds of time; otherwise samples. */
export interface Cumulative {
  within: number[]
  count: number
  sum: number
}

/** Everything since monitoring began, from one snapshot. `figures` has no recent stalls and no blockers. */
export interface Export {
  figures: Figures
  stallsByCause: Record<NonNullable<Stall['cause']>, number>
  lag: Cumulative
  series: Partial<Record<Series, Cumulative>>
}

/** Each pool's name and sum. `overflowed` once a worker was refused because there were too many pools. */
export interface PoolExports {
  pools: [string, Export][]
  overflowed: boolean
}

export type Cursor = { readonly opaque: unique symbol }

export interface Native {
  /** Once per thread. `onNotices` is called from the loop when `takeNotices` has something. */
  attach(onNotices: () => void, settings: string): void
  configure(settings: string): void
  start(inStartup: boolean): void
  stop(): void
  finishRecording(): void
  countRequest(): void
  park(): void
  unpark(): void
  healthCode(): number
  health(): string
  takeNotices(): string
  provokePanic(): void

  /** This and `advance` fill the row that lib/native/unpack.js reads. */
  metrics(row: Float64Array, windowMs?: number): void
  /** From `Bounds` to `Export`. */
  cumulative(bounds: string): string
  /** Adds this thread to a pool of the process. Only its first call counts. */
  joinPool(name: string): void
  /** From `Bounds` to `PoolExports`. */
  cumulativeOfPools(bounds: string): string
  numericPaths(): string[]
  cursor(): Cursor
  advance(row: Float64Array, cursor: Cursor): void
  /** Publishes everything up to now; false if the side thread was at work. */
  refresh(): boolean
  busyForMs(): number | null
  stack(id: number): string

  /** These read recordings, need no monitor, and throw an error that names the file. lib/native/analysis.d.ts has the results. */
  report(paths: string[], onProgress: (share: number) => void): string
  compare(before: string[], after: string[], onProgress: (share: number) => void): string
  /** From `[metric, windowMs][]` to `(number | null)[]`. */
  baselineValues(paths: string[], queries: string): string
}
