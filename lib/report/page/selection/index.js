'use strict'

// Narrows a report to a range of time, a thread, or both.

const { commonDirectory } = require('../paths')
const { pausesIn } = require('../timeline')
const { memoryIn, openIn } = require('./ends')
const { figuresOf, namedRows, pointOf, sameKeys } = require('./figures')
const { Grid, extentOf } = require('./grid')
const { blockersOf, hotspotsOf, routesOf } = require('./lists')
const { placedStalls, surelyLongest } = require('./stalls')
const { sumOf } = require('./tallies')
const { namesOf } = require('./threads')

/**
 * @typedef {import('../../../native/analysis').Report} Report
 * @typedef {import('../../../native/detail').Detail} Detail
 * @typedef {import('../../../native/detail').LayerName} LayerName
 * @typedef {import('../view').Range} Range
 * @typedef {import('../view').Selection} Selection
 * @typedef {import('../view').View} View
 * @typedef {import('./grid').Cell} Cell
 * @typedef {Record<LayerName, { all: Grid | null, each: Grid | null }>} Layers
 */

const ALL_TIME = { from: -Infinity, to: Infinity }

/** @type {(range: Range, from: number, ms: number) => boolean} */
const overlaps = (range, from, ms) => from < range.to && from + ms > range.from

class Selector {
  /**
   * @param {Report} report
   * @param {Detail} detail
   * @param {(packed: string) => Promise<any>} unpack
   */
  static async open (report, detail, unpack) {
    /** @param {import('../../../native/detail').PackedGrid | null} grid */
    const opened = async (grid) => grid && new Grid(grid.stepMs, await unpack(grid.cells))
    const layers = await Promise.all(Object.entries(detail.layers).map(async ([name, { all, each }]) => {
      return [name, { all: await opened(all), each: await opened(each) }]
    }))
    return new Selector(report, detail, Object.fromEntries(layers), await opened(detail.ends.grid))
  }

  /**
   * @param {Report} report
   * @param {Detail} detail
   * @param {Layers} layers
   * @param {Grid | null} ends
   */
  constructor (report, detail, layers, ends) {
    this.report = report
    this.detail = detail
    this.layers = layers
    this.ends = ends
    this.directory = commonDirectory(report)
    /** Of the threads that can be selected. */
    this.names = layers.loop.each ? namesOf(detail.threads) : []
    this.stalls = placedStalls(detail, this.names)
    this.pauses = report.runs === this.names.length ? pausesIn(layers.loop.each?.cells.flat() ?? []) : []
    this.alertThreads = new Map(detail.alertThreads.flatMap((thread, index) => {
      return thread !== null && this.names[thread] ? [[report.alerts[index], thread]] : []
    }))
  }

  /**
   * @param {Selection} selection
   * @returns {View}
   */
  select ({ range, thread }) {
    const { report, detail, directory, pauses, alertThreads } = this
    const grid = this.#grid('loop', thread) ?? new Grid(1, [])
    const own = this.stalls.filter((stall) => thread === null || stall.thread === thread)
    // A long block is counted in the step in which its interval has its middle, which a short range could miss.
    const touched = range ? own.filter(({ startedAt, durationMs }) => overlaps(range, startedAt, durationMs)) : []
    const steps = range ? grid.stepsFor(thread ?? 0, range, touched.map(({ at }) => at)) : ALL_TIME
    const cells = grid.within(thread ?? 0, steps)
    const stalls = own.filter(({ at }) => at >= steps.from && at < steps.to)
    const extent = extentOf(cells)

    /** @type {(found: Cell[] | undefined) => Range | null | undefined} */
    const wider = (found) => {
      if (!found) return null
      const { from, to } = extentOf(found)
      return from < extent.from || to > extent.to ? { from, to } : undefined
    }
    const ofThreads = this.names.map((_, each) => thread === null ? this.layers.loop.each?.within(each, steps) ?? [] : [])
    const threads = ofThreads.flatMap((found, each) => found.length === 0 ? [] : [
      { thread: each, name: this.names[each], figures: figuresOf(report.figures, this.#rows(found), found) },
    ])
    const timeline = cells.map((cell) => pointOf(report, this.#rows([cell]), cell))
    if (!range && thread === null) {
      const longest = report.figures.stalls.longest.map((stall) => {
        return { ...stalls.find((kept) => kept.startedAt === stall.startedAt && kept.durationMs === stall.durationMs), ...stall }
      })
      const figures = { ...report.figures, stalls: { ...report.figures.stalls, longest } }
      return { ...report, figures, timeline, selected: { isPart: false, directory, stalls, threads, pauses, alertThreads, covers: {} } }
    }

    const [work, profile] = /** @type {const} */ (['work', 'profile']).map((name) => this.#grid(name, thread)?.within(thread ?? 0, steps))
    const covers = { work: wider(work), profile: wider(profile), threads: wider(ofThreads.flat()) }
    const row = this.#rows(cells)
    const figures = figuresOf(report.figures, row, cells)
    const countIn = (/** @type {number} */ step) => this.#rows(cells.filter((cell) => cell.step === step))('stalls').count
    figures.stalls.longest = surelyLongest(stalls, detail.stallsPerStep, grid.stepMs, countIn)
    const sampled = profile && report.profile ? this.#sampledTime(profile) : null
    const last = this.#lastCells(thread, steps, extent)
    figures.memory = last && memoryIn(last, detail.ends)
    Object.assign(figures, work && this.#work(work, last), sampled && { hotspots: hotspotsOf(sampled) })
    const { quantiles } = report.curves
    return {
      ...report,
      figures,
      roles: covers.threads ? null : this.#roles(threads, ofThreads),
      stallsByCause: sameKeys(report.stallsByCause, (cause) => row(`${cause}Stalls`).count),
      hangs: report.hangs.filter(({ startedAt, blockedMs }, index) => {
        return (thread === null || detail.hangThreads[index] === thread) && overlaps(range ?? ALL_TIME, startedAt, blockedMs)
      }),
      alerts: report.alerts.filter(({ firedAt, lastSeenAt }, index) => {
        return (thread === null || detail.alertThreads[index] === thread) && overlaps(range ?? ALL_TIME, firedAt, lastSeenAt - firedAt)
      }),
      runs: thread === null ? this.#threadsIn(threads, extent) : 1,
      timeline,
      curves: { quantiles, lagMs: row('busy').lag(figures.elapsedMs, quantiles), tasksMs: null, drainsMs: null },
      profile: sampled,
      selected: { isPart: true, directory, stalls, threads, pauses, alertThreads, covers, endsAt: last?.length ? extentOf(last).to : undefined },
    }
  }

  /** @type {(name: LayerName, thread: number | null) => Grid | null} */
  #grid = (name, thread) => this.layers[name][thread === null ? 'all' : 'each']

  /** @param {Cell[]} cells of the layer `loop` */
  #rows (cells) {
    return namedRows(this.detail.loopRows, cells)
  }

  /**
   * Zero if it is not known.
   * @param {import('../view').ThreadRow[]} threads
   * @param {Range} extent
   */
  #threadsIn (threads, extent) {
    if (this.report.runs > Math.max(1, this.names.length)) return 0
    return Math.max(1, threads.filter(({ figures: { from, to } }) => overlaps(extent, from, to - from)).length)
  }

  /**
   * @param {import('../view').ThreadRow[]} threads
   * @param {Cell[][]} cells of the layer `loop`, by thread
   */
  #roles (threads, cells) {
    const [serving, others] = [true, false].map((serves) => {
      const chosen = threads.filter(({ figures }) => (figures.requests > 0) === serves)
      const theirs = chosen.flatMap(({ thread }) => cells[thread])
      return { runs: chosen.length, figures: figuresOf(this.report.figures, this.#rows(theirs), theirs) }
    })
    return serving.runs > 0 && others.runs > 0 && this.report.runs === this.names.length ? { serving, others } : null
  }

  /**
   * Each thread's last cell of `ends`. Null unless the page has that of every thread.
   * @param {number | null} thread
   * @param {Range} steps
   * @param {Range} extent
   */
  #lastCells (thread, steps, extent) {
    const { report, detail: { threads }, ends } = this
    if (!ends || (thread === null && report.runs > threads.length)) return null
    const last = (thread === null ? [...threads.keys()] : [thread]).flatMap((each) => ends.within(each, steps).slice(-1))
    // A coarse step can hold a thread that had already ended.
    return last.filter(({ to }) => to > extent.from)
  }

  /**
   * @param {Cell[]} cells of the layer `work`
   * @param {Cell[] | null} last
   */
  #work (cells, last) {
    const [{ detail, report: { figures } }, sum] = [this, sumOf(cells)]
    const open = last && figures.unanswered !== null ? openIn(last, detail.ends) : null
    return {
      routes: figures.routes && routesOf(detail, sum, figures.routes, open),
      unanswered: open && [...open.values()].reduce((total, { unanswered }) => total + unanswered, 0),
      unroutedMs: figures.unroutedMs === null ? null : sum.get(detail.unroutedRow)?.totalMs ?? 0,
      blockers: blockersOf(detail, sum),
    }
  }

  /** @param {Cell[]} cells of the layer `profile` */
  #sampledTime (cells) {
    const [{ sampleTable }, sum] = [this.detail, sumOf(cells)]
    return { ...sampleTable, timesMs: sampleTable.samples.map((_, row) => sum.get(row)?.totalMs ?? 0) }
  }
}

module.exports = { Selector }
