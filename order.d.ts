export interface TraceOptions {
  /** The flow's collaborators by name, such as `{ sessions, directory }`. Calls of their methods are traced, and of the objects that those return. */
  watch?: Record<string, object>
  /** How long to go on watching, at most, when the work has finished and calls are still running. Default 500. */
  graceMs?: number
  /** Also keeps a fingerprint of each value in the arguments and the outcome. Default false. */
  values?: boolean
}

/**
 * The type at each path within a value, such as `{ '': 'object', '.admin': 'true', '.id': 'number' }`. With `values`,
 * a fingerprint follows, as in `'number #3fa9c1'`.
 */
export type Shape = Record<string, string>

export interface Moment {
  /** Counts the trace's beginnings and ends, from 0. */
  step: number
  /** Goes up by one when the event loop has had control since the last step. */
  turn: number
}

/** When a call began or the work finished, and what led there. */
export interface Start extends Moment {
  /** The index of the last call whose end led here. */
  after: number | null
  /** Whether a timer, an immediate or I/O that is no watched call came in between. */
  paused: boolean
}

export interface End extends Moment {
  by: 'callback' | 'promise' | 'return'
  /** Whether it ended before the method had returned. */
  sync: boolean
  failed: boolean
}

export interface Call {
  /** Such as `directory.get`, or `pool.connect().query` for a method of a returned object. */
  name: string
  /** Such as `src/login.js:12`, relative to the working directory. */
  line: string | null
  /** Without the functions, `null` and `undefined` at their end. */
  arguments?: Shape[]
  /** If it returned a query builder, the arguments of each step, such as `where()`. */
  steps?: Record<string, Shape>
  began: Start
  /** `null` if it was still running when watching stopped. */
  ended: End | null
  /** Nothing took its promise, or it left work running and had no callback to tell. */
  ignored: boolean
  /** How many immediates or timers in a row the flow waited for after it, before its next call. */
  yields?: number
}

/** Plain JSON, with no strings, numbers or times of the flow's. Traces from earlier releases lack the optional fields. */
export interface Trace {
  version: 1
  /** Whether its shapes have fingerprints. */
  values?: boolean
  /** As a call's `yields`, before the first call. */
  yields?: number
  /** In the order in which they began. */
  calls: Call[]
  finished: Start
  /** What the work resolved to. An error stands for a rejection. */
  outcome?: Shape
  /** Methods that returned objects called on their source, as a client does on its pool. Those calls are left out. */
  delegated?: string[]
}

export interface Difference {
  kind: 'reordered' | 'serialized' | 'parallelized' | 'yieldsLost' | 'unawaited' | 'added' | 'missing' | 'outcome' | 'arguments'
  message: string
}

/**
 * Runs `work` and records the calls of the watched objects' methods. If `work` fails, so does this, with the same
 * error. To trace an error path, catch inside it: `trace(() => login().catch((error) => error), { watch })`.
 */
export function trace<T>(work: () => T | PromiseLike<T>, options?: TraceOptions): Promise<{ result: T, trace: Trace }>

/** What changed between two traces, leaving out what the timing of parallel calls explains. */
export function differences(before: Trace, after: Trace): Difference[]
