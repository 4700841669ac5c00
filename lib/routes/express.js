'use strict'

// An Express route knows its own pattern, but `baseUrl` holds the values of its mounts, not their patterns.
// Those come from the route's place in the application's routers. A URL only chooses among such places.

const { pathsOf } = require('./express-layers')
const { findMounts, restBelow } = require('./express-routers')

/** @typedef {import('./express-layers').LayerPath} LayerPath */
/**
 * @typedef {object} Place
 * @property {LayerPath[]} mounts
 * @property {any} layer the route's own
 * @property {LayerPath[]} [ownPaths] that layer's
 * @property {string} [prefix] this and the next once every mount's pattern is known
 * @property {string} [pattern]
 */

const UNKNOWN_MOUNT = '/(unknown)'

/** @type {WeakMap<object, Place[]>} where a route was found, or an application's middleware */
const knownPlaces = new WeakMap()

/**
 * A string, a regular expression or an array of those, as a router was given it.
 * @param {unknown} path
 * @returns {string | undefined}
 */
function patternText (path) {
  if (typeof path === 'string') return path
  if (Array.isArray(path)) return `(${path.map(patternText).join('|')})`
  return path ? String(path) : undefined
}

/** @param {Place} place */
function prefixOf (place) {
  if (place.prefix !== undefined) return place.prefix
  const prefix = place.mounts.map(({ pattern }) => pattern ?? UNKNOWN_MOUNT).join('')
  if (place.mounts.every(({ pattern }) => pattern !== undefined)) place.prefix = prefix
  return prefix
}

/** @type {(prefix: string, route: any) => string} */
const join = (prefix, route) => prefix && route.path === '/' ? prefix : prefix + patternText(route.path)

/** @type {(place: Place | undefined, route: any) => string} */
function patternAt (place, route) {
  if (!place) return join(UNKNOWN_MOUNT, route)
  if (place.pattern !== undefined) return place.pattern
  const pattern = join(prefixOf(place), route)
  if (place.prefix !== undefined) place.pattern = pattern
  return pattern
}

/** @type {(key: object, mounts: LayerPath[] | undefined, layer: any) => Place | undefined} */
function remember (key, mounts, layer) {
  if (!mounts) return undefined
  const place = { mounts, layer, ownPaths: undefined, prefix: undefined, pattern: undefined }
  knownPlaces.set(key, [...knownPlaces.get(key) ?? [], place])
  return place
}

/** @type {(key: object, baseUrl: string) => Place | undefined} */
function knownAtBase (key, baseUrl) {
  const places = knownPlaces.get(key)
  if (!places) return undefined
  for (const place of places) if (place.prefix === baseUrl) return place
  for (const place of places) if (restBelow(place.mounts, baseUrl || '/') === '/') return place
}

/** @type {(request: any, route: object, baseUrl: string) => Place | undefined} */
function findAtBase (request, route, baseUrl) {
  let layer
  const mounts = findMounts(request.app, baseUrl || '/', (index, rest) => rest === '/' && !!(layer = index?.layerOfRoute.get(route)))
  return remember(route, mounts, layer)
}

/** @type {(request: any, route: object) => Place | undefined} */
function placeByUrl (request, route) {
  const [path] = String(request.originalUrl).split('?', 1)
  /** @type {(paths: LayerPath[], rest: string | undefined) => boolean} */
  const matches = (paths, rest) => rest !== undefined && paths.some(({ take }) => take(rest) !== undefined)
  const known = knownPlaces.get(route)?.find((place) => matches(place.ownPaths ??= pathsOf(place.layer), restBelow(place.mounts, path)))
  if (known) return known
  /** @type {any} */
  let layer
  const mounts = findMounts(request.app, path, (index, rest) => !!(layer = index?.layerOfRoute.get(route)) && matches(pathsOf(layer), rest))
  return remember(route, mounts, layer)
}

/**
 * @param {any} request
 * @param {any} route
 * @param {boolean} isFresh it has only just matched, so `baseUrl` is still its own
 */
function expressPattern (request, route, isFresh) {
  if (!Array.isArray(route?.stack)) return undefined
  const baseUrl = Reflect.get(request, 'baseUrl') ?? ''
  if (isFresh && baseUrl === '') return patternText(route.path)
  const place = isFresh ? undefined : placeByUrl(request, route)
  return patternAt(place ?? knownAtBase(route, baseUrl) ?? findAtBase(request, route, baseUrl), route)
}

/**
 * The pattern under which another framework is mounted.
 * @type {(app: any, baseUrl: string) => string}
 */
function expressMount (app, baseUrl) {
  if (typeof app !== 'function') return UNKNOWN_MOUNT
  const place = knownAtBase(app, baseUrl) ?? remember(app, findMounts(app, baseUrl, (index, rest) => !index && rest === '/'), null)
  return place ? prefixOf(place) : UNKNOWN_MOUNT
}

module.exports = { expressPattern, expressMount, patternText }
