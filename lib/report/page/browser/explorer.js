'use strict'

// Keeps a report's page in step with the selected range and thread.

const { instant } = require('../../../wording/format')
const { reportContent } = require('../content')
const { html } = require('../html')
const { commonDirectory } = require('../paths')
const { selectionWords, selectorBar } = require('../sections/selector')
const { mountChart } = require('./chart')
const { find } = require('./dom')
const { mountFlame } = require('./flame')

/**
 * @typedef {import('../view').Range} Range
 * @typedef {import('../view').Selection} Selection
 * @typedef {import('../view').View} View
 */

/** Zooming out adds this many times the range on each side. */
const WIDENING = 1.5

/**
 * NaN if it is not a date and a time of day.
 * @param {string} text
 */
function typedInstant (text) {
  const [, date, time] = /^(\d{4}-\d\d-\d\d)[ T](\d\d:\d\d(?::[\d.]+)?)Z?$/.exec(text.trim()) ?? []
  return date ? Date.parse(`${date}T${time}Z`) : NaN
}

/**
 * @param {View} view
 * @param {AbortSignal} signal
 * @param {import('./chart').Zoom} [zoom]
 */
function mountView (view, signal, zoom) {
  document.querySelectorAll('figure').forEach((figure) => mountChart(figure, signal, zoom))
  const [card, { profile }] = [find(document, '.flame'), view]
  if (card && profile) mountFlame(card, { sides: [{ profile, divisor: 1, directory: commonDirectory(view) }], unit: '' }, signal)
}

/**
 * Replaces the content, and gives the new one the flame graph's settings, and the focus and place of a chart.
 * @param {HTMLElement} content
 * @param {View} view
 * @param {() => void} mount
 */
function replaceContent (content, view, mount) {
  const [search, fold] = [find(content, '[name=search]'), find(content, '[name=fold]')]
  const focused = document.activeElement?.closest('figure')
  const [title, top] = [focused?.firstChild?.textContent, focused?.getBoundingClientRect().top ?? 0]
  content.innerHTML = html`${reportContent(view)}`.source
  if (search && find(content, '.flame')) {
    find(content, '[name=search]').value = search.value
    find(content, '[name=fold]').checked = fold.checked
  }
  mount()
  const same = [...content.querySelectorAll('figure')].find((figure) => figure.firstChild?.textContent === title)
  if (!same) return
  scrollBy(0, same.getBoundingClientRect().top - top)
  find(same, '.plot').focus({ preventScroll: true })
}

/** @param {import('../selection').Selector} selector */
function explore (selector) {
  const { figures: whole } = selector.report
  const content = find(document, '#content')
  content.insertAdjacentHTML('beforebegin', selectorBar(selector.names).source)
  const bar = find(document, '#selector')
  const [thread, from, to] = ['thread', 'from', 'to'].map((name) => find(bar, `[name=${name}]`))
  /** @type {Selection} */
  let selection = { range: null, thread: null }
  /** @type {Range} */
  let shown = whole
  let mounted = new AbortController()

  /** @param {Partial<Selection>} change */
  function select (change) {
    selection = { ...selection, ...change }
    const view = selector.select(selection)
    shown = view.timeline.length > 0 ? view.figures : selection.range ?? whole
    const replaced = mounted
    mounted = new AbortController()
    replaceContent(content, view, () => {
      replaced.abort()
      mountView(view, mounted.signal, zoom)
    })
    if (thread) thread.value = String(selection.thread ?? '')
    from.value = instant(shown.from)
    to.value = instant(Math.ceil(shown.to / 1000) * 1000)
    find(bar, '[role=status]').textContent = selectionWords(view)
  }

  /** @type {import('./chart').Zoom} */
  const zoom = {
    to: (range) => select({ range: range.from <= whole.from && range.to >= whole.to ? null : range }),
    out () {
      const margin = (shown.to - shown.from) * WIDENING
      if (selection.range) zoom.to({ from: shown.from - margin, to: shown.to + margin })
    },
  }

  thread?.addEventListener('change', () => select({ thread: thread.value === '' ? null : Number(thread.value) }))
  bar.addEventListener('submit', (event) => {
    event.preventDefault()
    const range = { from: typedInstant(from.value), to: typedInstant(to.value) }
    if (range.from < range.to) zoom.to(range)
    else find(bar, '[role=status]').textContent = `Give two times like ${instant(whole.from)}, in UTC, the earlier one first.`
  })
  find(bar, '[name=out]').addEventListener('click', zoom.out)
  find(bar, '[name=all]').addEventListener('click', () => select({ range: null, thread: null }))
  content.addEventListener('click', ({ target }) => {
    const asked = /** @type {HTMLElement} */ (target).closest('button')?.dataset
    if (asked?.thread) select({ thread: Number(asked.thread) })
    else if (asked?.from) zoom.to({ from: Number(asked.from), to: Number(asked.to) })
    else return
    scrollTo(0, 0)
    const next = find(content, '.plot') ?? from
    next.focus({ preventScroll: true })
  })
  select({})
}

module.exports = { mountView, explore }
