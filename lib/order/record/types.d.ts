import type { End, Moment, Shape } from '../../../order'

/** One run of `trace()`. */
export interface Flow {
  /** The name that `watch` gave to each object, or the call that returned it. */
  names: Map<object, string>
  /** For each returned object, the one in `watch` that it came from, through how many calls, and the last of them. */
  origins: Map<object, { root: object, depth: number, call: LiveCall }>
  /** The methods of objects in `watch` that their results called. */
  delegated: Set<string>
  /** The most yields in a row after each call, and after the start. */
  yields: Map<LiveCall | null, number>
  values: boolean
  calls: LiveCall[]
  onCallEnded: () => void
  onResults: (call: LiveCall, results: unknown[]) => void
}

/** What led to the code that is running. Never changed once made. */
export interface Context {
  /** The traces whose work this is: more than one when they are nested, none for code from elsewhere. */
  flows: Flow[]
  /** The watched call whose implementation this is. */
  inside: LiveCall | null
  /** The last call whose end led here. */
  after: LiveCall | null
  /** The step at which the loop last resumed this code for a reason other than a watched call, or 0. */
  resumedAt: number
  /** The latest yields in a row that led here, and the call that they followed. */
  yields: { after: LiveCall | null, count: number } | null
}

/** A call while it is recorded. Its steps and turns are counted across all traces. */
export interface LiveCall {
  object: object
  key: string
  inputs: Map<Flow, { arguments: Shape[], steps: Record<string, Shape> }>
  line: string | null
  /** The line is in a dependency, because the stack had no frame of the application's. */
  indirect: boolean
  flows: Flow[]
  context: Context
  began: Moment
  ended: End | null
  returned: 'not yet' | 'value' | 'promise' | 'thenable'
  takesCallback: boolean
  /** It set a timer, began I/O or queued a tick. */
  startedWork: boolean
  /** Its caller has awaited what it returned, or called `then` on it. */
  awaited: boolean
  /** A reaction of ours waits for its promise's value. */
  read: boolean
}
