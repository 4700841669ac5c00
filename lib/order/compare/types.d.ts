import type { Call } from '../../../order'

/** A call, or the flow's finish, with what the comparison derives about it. Times are a trace's steps. */
export interface Entry {
  /** `FINISH` for the flow's finish. */
  name: string
  call: Call
  began: number
  /** Infinity if it never did. */
  ended: number
  /** It did not end before it returned, so others can overlap it or wait for it. */
  async: boolean
  /** The last call whose end led here. */
  previous: Entry | null
  /** The last asynchronous call whose end led here. */
  cause: Entry | null
  /** Something unwatched came between its cause and it. */
  paused: boolean
  /** When its cause ended. From then on it was bound to begin. */
  released: number
}

/** An entry's place among those of its name in its stage. */
export interface Place {
  /** How many began before it. */
  rank: number
  /** How many of those would have, whatever the timing. */
  leastRank: number
}

/** A part of one trace, between two moments at which both traces were in the same state. */
export interface Stage {
  /** In order of beginning. Calls that go on from an earlier stage come first. */
  entries: Entry[]
  places: Map<Entry, Place>
  byName: Map<string, Entry[]>
  /** The entries that ended, in that order. */
  byEnd: Entry[]
  /** The step at which the stage begins. */
  from: number
}

/** In one trace `waiter` waited for `awaited`. In the other, the same call began without it. */
export interface Wait {
  waiter: Entry
  awaited: Entry
  freeWaiter: Entry
  freeAwaited: Entry
}
