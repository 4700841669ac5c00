// What the sections of a page are made from: a report, or the part of one that is selected.

import type { Stall } from '../../../index'
import type { RecordedAlert, Report } from '../../native/analysis'

/** Epoch milliseconds. */
export interface Range {
  from: number
  to: number
}

export interface Selection {
  range: Range | null
  /** Its place among the detail's threads. */
  thread: number | null
}

export interface ShownStall extends Stall {
  /** The name of its thread, where there are several. */
  who?: string
  /** It began in the first seconds of its thread's recording. */
  isEarly?: boolean
}

export interface ThreadRow {
  thread: number
  name: string
  figures: Report['figures']
}

/** For a part, the percentiles that the page does not keep are NaN. */
export interface View extends Report {
  figures: Omit<Report['figures'], 'stalls'> & { stalls: Omit<Report['figures']['stalls'], 'longest'> & { longest: ShownStall[] } }
  /** Zero if it is not known how many threads a part has. */
  runs: number
  /** Set in the browser, if the page has the report's detail. */
  selected?: {
    isPart: boolean
    /** That of the whole report, so that paths do not change with the selection. */
    directory: string
    /** All that the page has of them, longest first. */
    stalls: ShownStall[]
    threads: ThreadRow[]
    /** When no thread was recorded, as far as the threads' own steps tell. */
    pauses: Range[]
    /** The thread of each alert that has one which can be selected. */
    alertThreads: Map<RecordedAlert, number>
    /** For a part: the end of the last line that its open requests and its memory are from. */
    endsAt?: number
    /** What a layer covers, if its steps are coarser than the selection; null if it was not kept at all. */
    covers: { work?: Range | null, profile?: Range | null, threads?: Range | null }
  }
}
