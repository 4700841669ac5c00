'use strict'

// An Express route knows its own pattern, but `baseUrl` holds the values of its mounts, not their patterns.
// Those come from the route's place in the application's routers. A URL only chooses among such places.

const { pathsOf } = require('./express-layers')

/** @typedef {import('./express-layers').LayerPath} LayerPath */
/** @typedef {{ mounts: LayerPath[], layer: any, prefix?: string, pattern?: string, ownPaths?: LayerPath[] }} Place */

const UNKNOWN_MOUNT = '/(unknown)'
const MOST_PLACES = 256

/** @type {WeakMap<object, Place[]>} by route */
const routePlaces = new WeakMap()
/** @type {WeakMap<object, Place[]>} by application */
const middlewarePlaces = new WeakMap()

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

/** @type {(handler: any) => any[] | undefined} */
function layersIn (handler) {
  // Express 4 throws when `router` is read.
  const router = handler?.lazyrouter ? handler._router : handler?.router ?? handler
  return Array.isArray(router?.stack) ? router.stack : undefined
}

/**
 * @param {any} app the innermost one that is known; its parents hide it in a closure
 * @param {(layer: any) => boolean} isWanted
 */
function findPlaces (app, isWanted) {
  /** @type {any[]} */
  const lineage = []
  for (let each = app; each && !lineage.includes(each); each = each.parent) lineage.unshift(each)
  /** @type {Place[]} */
  const places = []

  /** @type {(handler: any, mounts: LayerPath[], outer: any[]) => void} */
  function search (handler, mounts, outer) {
    if (outer.includes(handler)) return
    const subApp = lineage.find((each) => each.parent === handler)
    for (const layer of layersIn(handler) ?? []) {
      if (places.length === MOST_PLACES) return
      if (isWanted(layer)) places.push({ mounts, layer })
      const inner = layer.name === 'mounted_app' ? subApp : layer.handle
      if (layer.route || !layersIn(inner)) continue
      for (const path of pathsOf(layer)) search(inner, [...mounts, path], [...outer, handler])
    }
  }
  search(lineage[0], [], [])
  return places
}

/**
 * What is left of a path below these mounts, or undefined if it does not lead through them.
 * @type {(mounts: LayerPath[], path: string) => string | undefined}
 */
function restBelow (mounts, path) {
  for (const mount of mounts) {
    const taken = mount.take(path)
    if (taken === undefined) return undefined
    path = path.slice(taken.replace(/\/$/, '').length) || '/'
  }
  return path
}

/** @param {Place} place */
function prefixOf (place) {
  if (place.prefix !== undefined) return place.prefix
  const prefix = place.mounts.map(({ pattern }) => pattern ?? UNKNOWN_MOUNT).join('')
  if (place.mounts.every(({ pattern }) => pattern !== undefined)) place.prefix = prefix
  return prefix
}

/** @type {(places: Place[], request: any, baseUrl: string | undefined) => Place | undefined} */
function choosePlace (places, request, baseUrl) {
  if (baseUrl !== undefined) {
    const literal = places.find(({ prefix }) => prefix === baseUrl)
    if (literal) return literal
  }
  if (places.length === 1 && places[0].prefix) return places[0]
  if (baseUrl !== undefined) return places.find(({ mounts }) => restBelow(mounts, baseUrl || '/') === '/')
  const [path] = String(request.originalUrl).split('?', 1)
  return places.find((place) => {
    const rest = restBelow(place.mounts, path)
    return rest !== undefined && (place.ownPaths ??= pathsOf(place.layer)).some(({ take }) => take(rest) !== undefined)
  })
}

/** @type {(prefix: string, route: any) => string} */
const join = (prefix, route) => prefix && route.path === '/' ? prefix : prefix + patternText(route.path)

/**
 * @param {any} request
 * @param {any} app as it was when a route matched, if that is known
 * @param {string | undefined} baseUrl as it was when this route matched, if that is known
 */
function expressPattern (request, app, baseUrl) {
  const { route } = request
  if (!Array.isArray(route?.stack)) return undefined
  let places = routePlaces.get(route)
  if (!places) {
    const isWanted = (/** @type {any} */ layer) => layer.route === route
    places = findPlaces(request.app, isWanted)
    if (places.length === 0) places = findPlaces(app, isWanted)
    // A later request may show the sub-app that this one has left.
    if (places.length > 0 || baseUrl !== undefined || request.baseUrl) routePlaces.set(route, places)
  }
  const place = choosePlace(places, request, baseUrl)
  if (place) return place.prefix === undefined ? join(prefixOf(place), route) : place.pattern ??= join(place.prefix, route)
  // Without `baseUrl`, only a route of the outermost router is known to have no mount.
  const isUnmounted = baseUrl === '' || (baseUrl === undefined && places.some(({ mounts }) => mounts.length === 0))
  return join(isUnmounted ? '' : UNKNOWN_MOUNT, route)
}

/**
 * The pattern under which another framework is mounted.
 * @type {(app: any, baseUrl: string) => string}
 */
function expressMount (app, baseUrl) {
  if (typeof app !== 'function') return UNKNOWN_MOUNT
  let places = middlewarePlaces.get(app)
  if (!places) {
    places = findPlaces(app, (layer) => !layer.route)
      .flatMap(({ mounts, layer }) => pathsOf(layer).map((path) => ({ mounts: [...mounts, path], layer })))
    middlewarePlaces.set(app, places)
  }
  const place = choosePlace(places, null, baseUrl)
  return place ? prefixOf(place) : UNKNOWN_MOUNT
}

module.exports = { expressPattern, expressMount, patternText }
