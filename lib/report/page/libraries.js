'use strict'

// The libraries that draw, as their authors built them for a script tag, each under its licence.

const { createRequire } = require('node:module')
const path = require('node:path')
const { read } = require('./bundle')

/** @type {(name: string, directory: string, file: string) => string} */
function licensed (name, directory, file) {
  return `/*! ${name}\n${read(path.join(directory, 'LICENSE'))}*/\n${read(path.join(directory, 'dist', file))}\n`
}

/**
 * Adds a d3 package after those that it needs. Their manifests are not exported, but lie one folder above their code.
 * @param {string} name
 * @param {string} dependent a file of the package that needs it
 * @param {Map<string, string>} directories
 */
function addPackage (name, dependent, directories) {
  const main = createRequire(dependent).resolve(name)
  const directory = path.join(main, '..', '..')
  for (const needed of Object.keys(JSON.parse(read(path.join(directory, 'package.json'))).dependencies ?? {})) {
    if (needed.startsWith('d3-') && !directories.has(needed)) addPackage(needed, main, directories)
  }
  return directories.set(name, directory)
}

function libraries () {
  const uplot = path.dirname(require.resolve('uplot/package.json'))
  const d3 = [...addPackage('d3-flame-graph', __filename, new Map())].map(([name, directory]) => {
    return licensed(name, directory, name === 'd3-flame-graph' ? 'd3-flamegraph.umd.min.js' : `${name}.min.js`)
  })
  const script = [licensed('uPlot', uplot, 'uPlot.iife.min.js'), ...d3].join('')
  return {
    script,
    styles: read(path.join(uplot, 'dist', 'uPlot.min.css')),
    /** d3-flame-graph adds a style sheet as it loads, which the page's policy must know. */
    addedStyles: /textContent=`(\.d3-flame-graph[^`]*)`/.exec(script)?.[1] ?? '',
  }
}

module.exports = { libraries }
