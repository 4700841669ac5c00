'use strict'

const { setTimeout: sleep } = require('node:timers/promises')
const { loadAnalyser } = require('../native/binding')
const { topText } = require('../report/text/top')
const { print } = require('./output')
const { showUntilQuit } = require('./screen')
const { download, isUrl, nameOf, toUrl } = require('./sources')

const REFRESH_MS = 1000
/** As in crates/analysis/src/recording/recent.rs. */
const NEXT_DOWNLOAD_MS = 2000
const PATIENCE_S = 5
const WINDOW_MS = 10_000
const PLAIN = { columns: 80, rows: Infinity }

/**
 * One process's failure to answer is news, and must not hide the others.
 * @param {URL} url
 * @param {import('../native/analysis').Follower} follower
 */
function followUrl (url, follower) {
  url.searchParams.set('windowMs', String(WINDOW_MS))
  const followed = {
    path: nameOf(url),
    /** @type {string | null} */
    error: null,

    /** @param {AbortSignal} [signal] */
    async update (signal) {
      try {
        loadAnalyser().addDownload(follower, await download(url, { patienceS: PATIENCE_S, signal }), Date.now())
        followed.error = null
      } catch (error) {
        followed.error = /** @type {Error} */ (error).message
      }
    },

    /** @param {AbortSignal} signal */
    async updateUntil (signal) {
      while (await sleep(NEXT_DOWNLOAD_MS, true, { signal }).catch(() => false)) await followed.update(signal)
    },
  }
  return followed
}

/** @param {import('./arguments').Top} command */
async function top ({ paths, where, once }) {
  const analyser = loadAnalyser()
  const follower = analyser.follow(paths.filter((path) => !isUrl(path)), JSON.stringify(where))
  const urls = paths.filter(isUrl).map((url) => followUrl(toUrl(url), follower))
  const failures = () => urls.filter(({ error }) => error !== null).map(({ path, error }) => ({ kind: 'unreadable', path, error }))
  await Promise.all(urls.map((url) => url.update()))
  if (failures().length === paths.length) throw new Error(`${urls[0].path}: ${urls[0].error}`)

  /** @param {{ columns: number, rows: number }} size */
  function render (size) {
    const now = Date.now()
    const view = JSON.parse(analyser.pollFollower(follower, now))
    return topText({ ...view, notes: [...failures(), ...view.notes] }, now, size)
  }
  if (once || !process.stdout.isTTY || process.env.TERM === 'dumb') return print(render(PLAIN)).then(() => 0)

  const updating = urls.map((url) => {
    const quitting = new AbortController()
    url.updateUntil(quitting.signal)
    return quitting
  })
  return showUntilQuit(render, REFRESH_MS).finally(() => updating.forEach((quitting) => quitting.abort()))
}

module.exports = { top }
