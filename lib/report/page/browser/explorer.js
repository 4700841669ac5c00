'use strict'

// Keeps a report's page in step with the selected range and thread.

const { instant } = require('../../../wording/format')
const { reportContent } = require('../content')
const { html } = require('../html')
const { commonDirectory } = require('../paths')
const { selectionWords, selectorBar } = require('../sections/selector')
const { fragmentOf, selectionIn } = require('../selection/address')
const { fieldText, typedRange } = require('../selection/typed-range')
const { timeOfDay } = require('../words')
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
/** @type {Selection} */
const EVERYTHING = { range: null, thread: null }

/**
 * @param {View} view
 * @param {AbortSignal} signal
 * @param {import('./chart').Zoom} [zoom]
 */
function mountView (view, signal, zoom) {
  document.querySelectorAll('figure').forEach((figure) => mountChart(figure, signal, zoom))
  const [card, { profile }] = [find(document, '.flame'), view]
  // Busy time is known only for the selection itself.
  const load = view.selected?.covers.profile ? null : view.figures
  if (card && profile) mountFlame(card, { sides: [{ profile, divisor: 1, directory: commonDirectory(view), load }], unit: '' }, signal)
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
  const { figures, hangs } = selector.report
  const end = Math.max(figures.to, ...hangs.map(({ startedAt, blockedMs }) => startedAt + blockedMs))
  const whole = { from: Math.floor(figures.from / 1000) * 1000, to: Math.ceil(end / 1000) * 1000 }
  const threads = selector.detail.threads.slice(0, selector.names.length)
  const content = find(document, '#content')
  content.insertAdjacentHTML('beforebegin', selectorBar(selector.names).source)
  const bar = find(document, '#selector')
  const [thread, from, to] = ['thread', 'from', 'to'].map((name) => find(bar, `[name=${name}]`))
  const status = find(bar, '[role=status]')
  let selection = EVERYTHING
  /** @type {Range} */
  let shown = whole
  let mounted = new AbortController()

  /** @param {Selection} next */
  function show (next) {
    selection = next
    const view = selector.select(selection)
    shown = view.timeline.length > 0 ? view.figures : selection.range ?? whole
    const replaced = mounted
    mounted = new AbortController()
    replaceContent(content, view, () => {
      replaced.abort()
      mountView(view, mounted.signal, zoom)
    })
    if (thread) thread.value = String(selection.thread ?? '')
    from.value = fieldText((selection.range ?? whole).from)
    to.value = fieldText((selection.range ?? whole).to)
    status.textContent = selectionWords(view)
  }

  /** @param {Partial<Selection>} change */
  function select (change) {
    const address = new URL(location.href)
    address.hash = fragmentOf({ ...selection, ...change }, threads)
    if (address.href !== location.href) history.pushState(null, '', address)
    show({ ...selection, ...change })
  }

  function followAddress () {
    const found = selectionIn(location.hash.slice(1), threads)
    show(found ?? EVERYTHING)
    if (!found) status.textContent = 'The address has a range or a process that this page cannot show, so this is everything.'
  }

  /** @type {(range: Range) => Range | null} */
  function narrowed ({ from, to }) {
    return from <= figures.from && to >= end ? null : { from: Math.floor(from), to: Math.ceil(to) }
  }

  /** @type {import('./chart').Zoom} */
  const zoom = {
    to: (range) => select({ range: narrowed(range) }),
    out () {
      const margin = (shown.to - shown.from) * WIDENING
      if (selection.range) zoom.to({ from: shown.from - margin, to: shown.to + margin })
    },
  }

  thread?.addEventListener('change', () => select({ thread: thread.value === '' ? null : Number(thread.value) }))
  bar.addEventListener('submit', (event) => {
    event.preventDefault()
    const range = typedRange(from.value, to.value, { shown, whole })
    if (range) zoom.to(range)
    else status.textContent = `Give two times like ${timeOfDay(whole.from)} or ${instant(whole.from)}, in UTC, the earlier one first.`
  })
  find(bar, '[name=out]').addEventListener('click', zoom.out)
  find(bar, '[name=all]').addEventListener('click', () => select(EVERYTHING))
  content.addEventListener('click', ({ target }) => {
    const asked = /** @type {HTMLElement} */ (target).closest('button')?.dataset
    if (!asked?.thread && !asked?.from) return
    select({
      ...asked.thread && { thread: Number(asked.thread) },
      ...asked.from && { range: narrowed({ from: Number(asked.from), to: Number(asked.to) }) },
    })
    scrollTo(0, 0)
    const next = find(content, '.plot') ?? from
    next.focus({ preventScroll: true })
  })
  addEventListener('popstate', followAddress)
  followAddress()
}

module.exports = { mountView, explore }
