'use strict'

// Imports run one way. esbuild finds every require(), those inside functions too.

const assert = require('node:assert/strict')
const { test } = require('node:test')
const esbuild = require('esbuild')
const { ROOT } = require('../support/child')

/** Each folder of lib/ imports only from those before it. */
const IN_A_SERVICE = ['support', 'wording', 'native', 'config', 'routes', 'logging', 'monitor', 'exporters']
const FOLDERS = [...IN_A_SERVICE, 'order', 'report', 'cli']

/** The files that the entry points lead to, each with its imports. */
function graphOf(...entryPoints) {
  const options = { bundle: true, platform: 'node', packages: 'external', metafile: true, write: false, outdir: 'unwritten', logLevel: 'error' }
  return esbuild.buildSync({ ...options, absWorkingDir: ROOT, entryPoints }).metafile.inputs
}

const folderOf = (file) => /^lib\/([^/]+)\//.exec(file)?.[1]
const graph = graphOf('index.js', 'prometheus.js', 'http.js', 'otel.js', 'order.js', 'bin/*.js', 'lib/**/*.js')
const imports = Object.entries(graph).flatMap(([from, { imports }]) => imports.map(({ path: to, external }) => ({ from, to, external })))

test('a folder of lib/ imports only from those before it', () => {
  assert.deepEqual(new Set(Object.keys(graph).map(folderOf).filter(Boolean)), new Set(FOLDERS))
  // The root's files are the service's entry points, and only the command line may use them.
  const rankOf = (file) => FOLDERS.indexOf(folderOf(file) ?? 'cli')
  assert.deepEqual(imports.filter(({ from, to, external }) => !external && rankOf(to) > rankOf(from)), [])
})

test('no file imports itself by way of others', () => {
  const cleared = new Set()
  function visit(file, trail) {
    assert.ok(!trail.includes(file), [...trail, file].join(' -> '))
    if (cleared.has(file)) return
    for (const { path, external } of graph[file].imports) if (!external) visit(path, [...trail, file])
    cleared.add(file)
  }
  for (const file of Object.keys(graph)) visit(file, [])
})

test('a service loads nothing of the command line, the reports or loopscope/order', () => {
  const folders = Object.keys(graphOf('index.js', 'prometheus.js', 'http.js', 'otel.js')).map(folderOf).filter(Boolean)
  assert.deepEqual(new Set(folders), new Set(IN_A_SERVICE))
})

test("only the page's script, which is built ahead, imports a package", () => {
  const ofPackages = imports.filter(({ to, external }) => external && !/^(node:|\.)/.test(to))
  assert.deepEqual(ofPackages.filter(({ from }) => !from.startsWith('lib/report/page/browser/')), [])
  assert.equal(require('../../package.json').dependencies, undefined)
})
