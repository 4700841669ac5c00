'use strict'

// The cells of one layer, by thread and step of time.

const { spansOf } = require('../timeline')

/**
 * @typedef {import('../view').Range} Range
 * @typedef {Range & { thread: number, step: number, at: number, tallies: import('../../../native/detail').Cell[4] }} Cell
 */

class Grid {
  /**
   * @param {number} stepMs
   * @param {import('../../../native/detail').Cell[]} cells
   */
  constructor (stepMs, cells) {
    this.stepMs = stepMs
    /** @type {Cell[][]} by thread */
    this.cells = []
    for (const [thread, step, from, to, tallies] of cells) {
      (this.cells[thread] ??= []).push({ thread, step, at: (step + 0.5) * stepMs, from, to, tallies })
    }
  }

  /**
   * The whole steps that are drawn in a range, or hold one of `instants`.
   * @param {number} thread
   * @param {Range} range
   * @param {number[]} instants
   * @returns {Range}
   */
  stepsFor (thread, range, instants) {
    const cells = this.cells[thread] ?? []
    const spans = spansOf(cells)
    const drawn = cells.filter((_, index) => spans[index].to > range.from && spans[index].from < range.to)
    const steps = [...drawn.map(({ step }) => step), ...instants.map((at) => Math.floor(at / this.stepMs))]
    return { from: Math.min(...steps) * this.stepMs, to: (Math.max(...steps) + 1) * this.stepMs }
  }

  /**
   * The steps of any two grids nest, so this gives all the intervals that another grid has in `steps`.
   * @param {number} thread
   * @param {Range} steps
   */
  within (thread, { from, to }) {
    return (this.cells[thread] ?? []).filter(({ step }) => (step + 1) * this.stepMs > from && step * this.stepMs < to)
  }
}

/**
 * @param {Range[]} cells
 * @returns {Range}
 */
function extentOf (cells) {
  return { from: Math.min(...cells.map(({ from }) => from)), to: Math.max(...cells.map(({ to }) => to)) }
}

module.exports = { Grid, extentOf }
