'use strict'

// The path that a layer of an Express router was declared with. Only the newest router keeps it.

/**
 * @typedef {object} LayerPath One of a layer's paths.
 * @property {string | undefined} pattern undefined until a request has revealed it
 * @property {(path: string) => string | undefined} take the start of `path` that it matches
 */

const EXPRESS_4_ENDING = /(?:\\\/\??)?\(\?=\\\/\|\$\)$/
const EXPRESS_4_PARAMETER = /\(\?:(\\\/)?\(\[\^\\?\/\]\+\?\)\)/g
const PLAIN_SOURCE = /^(?:[^\\()[\]|*+{}^$]|\\\W)*$/

/** @type {(path: unknown) => string} */
const withoutLastSlash = (path) => typeof path === 'string' ? path.replace(/\/+$/, '') : String(path)

/**
 * Express 4 keeps a regular expression, in which an array's paths are alternatives.
 * @param {{ regexp: RegExp, keys: { name: string | number }[] }} layer
 * @returns {LayerPath[]}
 */
function pathsInExpress4 ({ regexp, keys }) {
  const alternatives = regexp.source.split(/(?<=\(\?=\\\/\|\$\))\|(?=\^)/)
  let key = 0
  return alternatives.map((source) => {
    const own = new RegExp(source, regexp.flags.replace(/[gy]/g, ''))
    const plain = source.slice(1).replace(EXPRESS_4_ENDING, '')
      .replace(EXPRESS_4_PARAMETER, (_, slash = '') => `${slash}:${keys[key++]?.name}`)
    const isPlain = EXPRESS_4_ENDING.test(source) && PLAIN_SOURCE.test(plain)
    return { pattern: isPlain ? plain.replace(/\\(.)/g, '$1') : `/${source}/`, take: (path) => own.exec(path)?.[0] }
  })
}

/**
 * Early Express 5 keeps only a function. So the parameters' values in a matched path are replaced by their names.
 * If that matches too, with nothing but those names as its values, all the rest is the application's own text.
 * @param {(path: string) => any} matcher
 * @param {{ path: string, params: Record<string, unknown> }} match
 */
function revealPattern (matcher, { path, params }) {
  if (matcher.name === 'regexpMatcher') return undefined
  const unplaced = Object.keys(params)
  const candidate = path.split('/').map((segment) => {
    if (unplaced.length > 0 && params[unplaced[0]] === decodeURIComponent(segment)) return `:${unplaced.shift()}`
    // Matching ignores case by default, so the case is the client's.
    return segment.toLowerCase()
  }).join('/')
  const proof = matcher(candidate)
  const isProven = proof?.path === candidate && Object.entries(proof.params).every(([name, value]) => value === `:${name}`)
  return isProven ? withoutLastSlash(candidate) : undefined
}

/** @type {(layer: any) => LayerPath[]} */
function pathsInExpress5 ({ matchers, rawPath }) {
  return matchers.map((/** @type {(path: string) => any} */ matcher, /** @type {number} */ index) => {
    const declared = [rawPath].flat()[index]
    /** @type {LayerPath} */
    const layerPath = {
      pattern: declared === undefined ? undefined : withoutLastSlash(declared),
      take (path) {
        try {
          const match = matcher(path)
          if (!match) return undefined
          layerPath.pattern ??= revealPattern(matcher, match)
          return match.path
        } catch {
          // A malformed escape in the URL.
          return undefined
        }
      },
    }
    return layerPath
  })
}

/** @type {(layer: any) => LayerPath[]} */
function pathsOf (layer) {
  if (layer.slash || layer.regexp?.fast_slash) return [{ pattern: '', take: () => '' }]
  return layer.matchers ? pathsInExpress5(layer) : pathsInExpress4(layer)
}

module.exports = { pathsOf }
