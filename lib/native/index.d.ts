// The agent's functions (src/api). Strings that carry data are JSON.

import type { Alert, Metrics, ProfileFormat, Route, Stall, Summary, TimedRequest } from '../../index'

export interface Features {
  sixPhases: boolean
  tasks: boolean
  microtaskCount: boolean
  gc: boolean
  stacks: boolean
  sampler: boolean
  scheduling: boolean
  threadPool: boolean
}

export interface Health {
  features: Features & { routes: boolean, requestSlot: boolean }
  layoutFault: string | null
  samplerFault: string | null
  failure: string | null
}

/** A stall's id and its stack's, or an object whose `stack` is an id. Fetch them before the next read. */
export type ListItem = [number, number | null] | { stack?: number | null }
export type Figures = Omit<Metrics, 'status' | 'reason'>

type LaterFigure = 'statuses' | 'abandoned' | 'open' | 'unanswered'
/** Live or from recordings, the older of which lack some figures. */
export type ShownRoute = Omit<Route, LaterFigure> & { [Name in LaterFigure]: Route[Name] | null }
export type ShownPool = Omit<NonNullable<Figures['threadPool']>, 'lookupWait'> & { lookupWait: Summary | null }
export type ShownFigures = Omit<Figures, 'routes' | 'threadPool'> & { routes: ShownRoute[] | null, threadPool: ShownPool | null }

export interface UnansweredRequests {
  route: string
  count: number
  oldest: TimedRequest
}

export type Notice =
  | { type: 'stall', stall: Stall }
  | { type: 'checkState' }
  | { type: 'alert', alert: Alert }
  | { type: 'unanswered', requests: UnansweredRequests }
  | { type: 'heapNearlyFull', memory: NonNullable<Metrics['memory']> }
  | { type: 'logInterval' }
  | { type: 'recorded', parts: string[] }
  | { type: 'describeRequest', token: number }
  | { type: 'reviewRequests' }
  | { type: 'warning', message: string }

export type Cursor = { readonly opaque: unique symbol }
export type Building = { readonly opaque: unique symbol }

export interface Native {
  /** Once per thread. `onNotices` is called from the loop when `takeNotices` has something. */
  attach(onNotices: () => void, settings: string): void
  configure(settings: string): void
  start(inStartup: boolean): void
  stop(): void
  finishRecording(): void
  /** Routes get the indexes from 0 in the order of these calls, up to 100 of them. */
  announceRoute(name: string): void
  currentRequest(): number
  /** `holdsStorages` where AsyncLocalStorage lives in V8's slot; the token 1 must then be in one. Gives whether it was found. */
  findRequestSlot(holdsStorages: boolean): boolean
  /** Ask once. lib/routes/calls.js puts the numbers of the next seven there. */
  shareMailbox(): ArrayBuffer
  now(): void
  enterRequest(): void
  beginRequest(): void
  beginJob(): void
  routeRequest(): void
  answerRequest(): void
  endRequest(): void
  identifySlowRequest(route: number, duration: number, requestId: string | null, traceId: string | null): void
  describeRequest(token: number, route: number | null, requestId: string | null, traceId: string | null, isSampled: boolean): void
  /** Slots. Each is asked for until it has ended or is marked. */
  requestsToReview(): number[]
  markReviewed(slot: number, hasHead: boolean): void
  /** Counts none of them. */
  dropAllRequests(): void
  /**
   * Gives the state: 0 is pending, 1 fulfilled and 2 rejected. A pending promise gets the callbacks, which do not count as
   * handling it. `null` if that cannot be done.
   */
  watchPromise(promise: Promise<unknown>, onFulfilled: () => void, onRejected: () => void): 0 | 1 | 2 | null
  park(): void
  unpark(): void
  retireFailedSampler(): void
  healthCode(): number
  health(): string
  takeNotices(): string
  /** With the cargo feature `test-hooks` only. Samples again `gapNs` after each sample, until it is 0. Gives their number; null with no sampler. */
  floodSampler(gapNs: number): number | null

  /** This and `advance` fill the row that lib/native/unpack.js reads, and give `ListItem`s by path. */
  metrics(row: Float64Array, windowMs?: number): string
  /** From `Bounds` of src/export to what `fromAnswer` of lib/exporters/reading.js takes. */
  cumulative(bounds: string): string
  /** Adds this thread to a pool of the process. Only its first call counts. */
  joinPool(name: string): void
  /** The same for each pool, as `{ pools: [name, sum][], overflowed }`. */
  cumulativeOfPools(bounds: string): string
  cursor(): Cursor
  advance(row: Float64Array, cursor: Cursor): string
  /** Publishes everything up to now; false if the side thread was at work. */
  refresh(): boolean
  busyForMs(): number | null
  stall(id: number): string
  stack(id: number): string
  /** Starts a thread; `null` without the sampler. */
  beginProfile(format: ProfileFormat, windowMs?: number): Building | null
  beginDump(host: string, windowMs?: number): Building
  /** `null` until it is built. */
  takeBuilt(building: Building): Buffer | null
}
