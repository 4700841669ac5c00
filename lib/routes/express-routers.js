'use strict'

// Follows a path down through an Express application's routers. Each router is indexed once, so that this does not take
// longer in a larger application.

const { pathsOf } = require('./express-layers')

/** @typedef {import('./express-layers').LayerPath} LayerPath */
/** @typedef {{ layer: any, path: LayerPath }} Mount */
/**
 * @typedef {object} RouterIndex
 * @property {number} size how many layers it covers
 * @property {unknown} last the last of those
 * @property {Map<object, any>} layerOfRoute
 * @property {Map<string, Mount[]>} literalMounts by their path in lower case
 * @property {number} longestLiteral
 * @property {Mount[]} otherMounts
 */

/** @type {WeakMap<object, RouterIndex>} by a router's stack */
const indexes = new WeakMap()

/** @type {(handler: any) => RouterIndex | undefined} */
function indexOf (handler) {
  // Express 4 throws when `router` is read.
  const stack = (handler?.lazyrouter ? handler._router : handler?.router ?? handler)?.stack
  if (!Array.isArray(stack)) return undefined
  let index = indexes.get(stack)
  if (!index || stack[index.size - 1] !== index.last) {
    index = { size: 0, last: undefined, layerOfRoute: new Map(), literalMounts: new Map(), longestLiteral: 0, otherMounts: [] }
    indexes.set(stack, index)
  }
  while (index.size < stack.length) add(index, index.last = stack[index.size++])
  return index
}

/** @type {(index: RouterIndex, layer: any) => void} */
function add (index, layer) {
  if (layer.route) return void index.layerOfRoute.set(layer.route, layer)
  for (const path of pathsOf(layer)) {
    if (path.isLiteral) {
      const key = String(path.pattern).toLowerCase()
      if (!index.literalMounts.get(key)?.push({ layer, path })) index.literalMounts.set(key, [{ layer, path }])
      index.longestLiteral = Math.max(index.longestLiteral, key.length)
    } else {
      index.otherMounts.push({ layer, path })
    }
  }
}

/**
 * The lists of mounts that may match.
 * @type {(index: RouterIndex, path: string) => Mount[][]}
 */
function candidates ({ literalMounts, longestLiteral, otherMounts }, path) {
  const start = `${path.slice(0, longestLiteral + 1).toLowerCase()}/`
  return [...[...start.matchAll(/\//g)].map(({ index }) => literalMounts.get(start.slice(0, index)) ?? []), otherMounts]
}

/**
 * What is left of a path below these mounts, or undefined if it does not lead through them.
 * @type {(mounts: LayerPath[], path: string) => string | undefined}
 */
function restBelow (mounts, path) {
  for (const mount of mounts) {
    const taken = mount.take(path)
    if (taken === undefined) return undefined
    path = path.slice(taken.endsWith('/') ? taken.length - 1 : taken.length) || '/'
  }
  return path
}

/**
 * The mounts through which a path leads to its goal.
 * @param {any} app the innermost one that is known; its parents hide it in a closure
 * @param {string} wholePath
 * @param {(index: RouterIndex | undefined, rest: string) => boolean} isGoal for a router, or with undefined for middleware
 */
function findMounts (app, wholePath, isGoal) {
  /** @type {any[]} */
  const lineage = []
  for (let each = app; each && !lineage.includes(each); each = each.parent) lineage.unshift(each)

  /** @type {(handler: any, rest: string, outer: any[]) => LayerPath[] | undefined} */
  function search (handler, rest, outer) {
    const index = indexOf(handler)
    if (isGoal(index, rest)) return []
    if (!index || outer.includes(handler)) return undefined
    const subApp = lineage.find((each) => each.parent === handler)
    for (const mounts of candidates(index, rest)) {
      for (const { layer, path } of mounts) {
        const below = restBelow([path], rest)
        const inner = below && search(layer.name === 'mounted_app' ? subApp : layer.handle, below, [...outer, handler])
        if (inner) return [path, ...inner]
      }
    }
  }
  return search(lineage[0], wholePath, [])
}

module.exports = { findMounts, restBelow }
