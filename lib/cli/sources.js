'use strict'

// A PATH or URL of the command line. A URL is downloaded into memory, since a recording of a live process changes.

const { once } = require('node:events')

/** @typedef {import('../native/analysis').Download} Download */

const PATIENCE_S = 30
const MOST_MIB = 64
const MOST_QUOTED_CHARS = 200
/** More at once could use up the descriptors. */
const AT_ONCE = 32

/** @param {string} source */
const isUrl = (source) => /^https?:\/\//i.test(source)

/**
 * A bare origin stands for the path that `loopscope/http` serves.
 * @param {string} source
 */
function toUrl (source) {
  if (!URL.canParse(source)) throw new Error(`${source.replace(/\/\/.*@/, '//')} is not a valid URL`)
  const url = new URL(source)
  if (url.pathname === '/') url.pathname = '/recording'
  return url
}

/**
 * Without the password and the query, which may hold a token.
 * @param {URL} url
 */
const nameOf = (url) => url.origin + url.pathname

/** @param {import('node:http').IncomingMessage} response */
async function bodyOf (response) {
  const chunks = []
  let size = 0
  for await (const chunk of response) {
    size += chunk.length
    if (size > MOST_MIB << 20) throw new Error(`the answer is longer than the limit of ${MOST_MIB} MiB`)
    chunks.push(chunk)
  }
  return Buffer.concat(chunks)
}

/** @type {(response: import('node:http').IncomingMessage, body: Buffer) => string} */
function refusalOf ({ statusCode, headers }, body) {
  const isText = headers['content-type']?.startsWith('text/plain')
  const said = isText ? body.toString('utf8', 0, MOST_QUOTED_CHARS).split('\n')[0] : ''
  return `it answered with status ${statusCode}${said && ` (${said})`}`
}

/**
 * Its errors do not name the URL.
 * @param {URL} url
 * @param {{ patienceS?: number, signal?: AbortSignal }} [options]
 * @returns {Promise<Download>}
 */
async function download (url, { patienceS = PATIENCE_S, signal } = {}) {
  const client = url.protocol === 'https:' ? require('node:https') : require('node:http')
  // Node 18 would try only the first address of "localhost".
  const options = { agent: false, autoSelectFamily: true, signal }
  const request = client.get(url, options).on('error', () => {})
  let isLate = false
  const timer = setTimeout(() => {
    isLate = true
    request.destroy()
  }, patienceS * 1000)
  try {
    const [response] = await once(request, 'response')
    const bytes = await bodyOf(response)
    if (response.statusCode !== 200) throw new Error(refusalOf(response, bytes))
    return { url: nameOf(url), bytes }
  } catch (cause) {
    const { code, message } = /** @type {NodeJS.ErrnoException} */ (cause)
    throw new Error(isLate ? `no answer in ${patienceS} s; is its loop blocked?` : message || code, { cause })
  } finally {
    clearTimeout(timer)
  }
}

/**
 * @param {string[]} given
 * @returns {Promise<import('../native/analysis').Source[]>} in the same order
 */
async function fetchSources (given) {
  const wanted = given.map((source) => isUrl(source) ? toUrl(source) : source)
  const sources = []
  for (let at = 0; at < wanted.length; at += AT_ONCE) {
    const fetching = wanted.slice(at, at + AT_ONCE).map((source) => {
      return typeof source === 'string' ? source : download(source).catch((cause) => new Error(`${nameOf(source)}: ${cause.message}`, { cause }))
    })
    for (const source of await Promise.all(fetching)) {
      if (source instanceof Error) throw source
      sources.push(source)
    }
  }
  return sources
}

module.exports = { isUrl, toUrl, nameOf, download, fetchSources }
