// What the page hands to the browser's script for each chart.

export interface Chart {
  /** `clock` is epoch seconds, `recorded` is seconds with the pauses cut out, and `nines` is 2 at p99. */
  x: 'clock' | 'recorded' | 'nines'
  yLabel: string
  /** Follows each value in the read-out. */
  unit: string
  /** The axis goes at least this high: an idle loop then looks idle, and two charts can share a scale. */
  yReaches: number
  stacked?: boolean
  tracks: Track[]
}

/** Lines that have their points at the same places. */
export interface Track {
  /** Ascending. */
  x: number[]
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
