'use strict'

// The path that a layer of an Express router was declared with. Only the newest router keeps it.

/**
 * @typedef {object} LayerPath One of a layer's paths.
 * @property {string | undefined} pattern undefined until a request has revealed it
 * @property {boolean} isLiteral it is known to match only its own text
 * @property {(path: string) => string | undefined} take the start of `path` that it matches
 */

const EXPRESS_4_ENDING = /(?:\\\/\??)?\(\?=\\\/\|\$\)$/
const EXPRESS_4_PARAMETER = /\(\?:(\\\/)?\(\[\^\\?\/\]\+\?\)\)/g
const PLAIN_SOURCE = /^(?:[^\\()[\]|*+{}^$]|\\\W)*$/
const LITERAL = /^(?:\/[\w.~@%-]+)*$/
/** A client's URL must not decide how long naming takes. */
const MOST_GUESSES = 32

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
    /** @type {RegExp | undefined} */
    let own
    const plain = source.slice(1).replace(EXPRESS_4_ENDING, '')
      .replace(EXPRESS_4_PARAMETER, (_, slash = '') => `${slash}:${keys[key++]?.name}`)
    const isPlain = EXPRESS_4_ENDING.test(source) && PLAIN_SOURCE.test(plain)
    const pattern = isPlain ? plain.replace(/\\(.)/g, '$1') : `/${source}/`
    return {
      pattern,
      isLiteral: isPlain && LITERAL.test(pattern),
      take: (path) => (own ??= new RegExp(source, regexp.flags.replace(/[gy]/g, ''))).exec(path)?.[0],
    }
  })
}

/** @type {(name: string, value: unknown) => string} */
const placeholder = (name, value) => (Array.isArray(value) ? '*' : ':') + name

/**
 * Each way to put the parameters' names in place of their values.
 * @param {string} text
 * @param {[string, unknown][]} params in their order
 * @param {{ left: number }} guesses
 * @returns {Generator<string>}
 */
function * withPlaceholders (text, [first, ...others], guesses) {
  if (!first) return yield text
  const value = [first[1]].flat().join('/')
  for (let at = text.indexOf(value); at >= 0 && guesses.left-- > 0; at = text.indexOf(value, at + 1)) {
    for (const rest of withPlaceholders(text.slice(at + value.length), others, guesses)) {
      yield text.slice(0, at) + placeholder(...first) + rest
    }
  }
}

/**
 * Early Express 5 keeps only a function. So the parameters' values in a matched path are replaced by their names.
 * If that matches too, with nothing but those names as its values, all the rest is the application's own text.
 * Matching ignores case by default, so the case is that of the first client.
 * @param {(path: string) => any} matcher
 * @param {{ path: string, params: Record<string, unknown> }} match
 */
function revealPattern (matcher, { path, params }) {
  if (matcher.name === 'regexpMatcher') return undefined
  const entries = Object.entries(params)
  for (const candidate of withPlaceholders(entries.length > 0 ? decodeURIComponent(path) : path, entries, { left: MOST_GUESSES })) {
    const proof = matcher(candidate)
    const isProven = proof?.path === candidate &&
      Object.entries(proof.params).every(([name, value]) => String(value) === placeholder(name, value))
    if (isProven) return withoutLastSlash(candidate)
  }
}

/** @type {(layer: any) => LayerPath[]} */
function pathsInExpress5 ({ matchers, rawPath }) {
  return matchers.map((/** @type {(path: string) => any} */ matcher, /** @type {number} */ index) => {
    const declared = [rawPath].flat()[index]
    /** @type {LayerPath} */
    const layerPath = {
      pattern: declared === undefined ? undefined : withoutLastSlash(declared),
      isLiteral: typeof declared === 'string' && LITERAL.test(withoutLastSlash(declared)),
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
  if (layer.slash || layer.regexp?.fast_slash) return [{ pattern: '', isLiteral: true, take: () => '' }]
  return layer.matchers ? pathsInExpress5(layer) : pathsInExpress4(layer)
}

module.exports = { pathsOf }
