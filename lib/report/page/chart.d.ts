// What the page hands to the browser's script for each chart.

export interface Chart {
  /** `clock` is seconds with long pauses cut short, `recorded` is seconds with none, and `nines` is 2 at p99. */
  x: 'clock' | 'recorded' | 'nines'
  /** For `clock`: the parts of the axis between pauses. */
  stretches?: Stretch[]
  yLabel: string
  /** Follows each value in the read-out. */
  unit: string
  /** The axis goes at least this high: an idle loop then looks idle, and two charts can share a scale. */
  yReaches: number
  stacked?: boolean
  tracks: Track[]
  marks?: Mark[]
}

/** The epoch milliseconds `from` lie at `x`. */
export interface Stretch {
  x: number
  from: number
  to: number
}

/** Lines that have their points at the same places. */
export interface Track {
  /** Ascending. */
  x: number[]
  /** Over time, each value holds from its `x` until this. */
  until?: number[]
  /** What the read-out calls each place. */
  places: string[]
  lines: Line[]
}

export interface Line extends Look {
  /** Null breaks the line. */
  values: (number | null)[]
}

export interface Look {
  label: string
  /** The name of a custom property in page.css. */
  color: string
  dashed?: boolean
}

export interface Mark {
  kind: 'stall' | 'hang' | 'alert'
  x: number
  until: number
  /** A stall is as high as it was long. */
  height?: number
  text: string
}
