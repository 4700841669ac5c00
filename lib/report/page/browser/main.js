'use strict'

// Runs in the page. It shares Node's modules, so the browser words a selection as Node words the whole.

const { Selector } = require('../selection')
const { mountChart } = require('./chart')
const { find } = require('./dom')
const { explore, mountView } = require('./explorer')
const { mountFlame } = require('./flame')

/** @typedef {{ report?: import('../../../native/analysis').Report, flame?: import('./flame').FlameData }} PageData */

/** @param {string} packed JSON, gzipped and in base64 */
function unpack (packed) {
  const text = atob(packed)
  const bytes = new Uint8Array(text.length)
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at)
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream('gzip'))).json()
}

async function start () {
  /** @type {PageData} */
  const { report, flame } = await unpack(String(find(document, '#data').textContent))
  const forGood = new AbortController().signal
  if (report?.detail) return explore(await Selector.open(report, report.detail, unpack))
  if (report) return mountView(report, forGood)
  document.querySelectorAll('figure').forEach((figure) => mountChart(figure, forGood))
  const card = find(document, '.flame')
  if (card && flame) mountFlame(card, flame, forGood)
}

const main = find(document, 'main')
main.ariaBusy = 'true'
start().finally(() => { main.ariaBusy = 'false' })

module.exports = {}
