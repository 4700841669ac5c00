'use strict'

const assert = require('node:assert/strict')
const path = require('node:path')
const { test } = require('node:test')
const { promisify } = require('node:util')
const esbuild = require('esbuild')
const webpack = require('webpack')
const { startNode } = require('../support/child')
const { portableProject, wasMonitored, ranUnmonitored } = require('../support/portable-app')

async function withEsbuild(cwd, isExternal, options) {
  const { warnings } = await esbuild.build({
    absWorkingDir: cwd,
    entryPoints: ['app.js'],
    bundle: true,
    platform: 'node',
    external: isExternal ? ['loopscope'] : [],
    logLevel: 'silent',
    ...options,
  })
  return { bundle: options.outfile, warnings: warnings.map(({ text }) => text) }
}

const bundlers = {
  esbuild: (cwd, isExternal) => withEsbuild(cwd, isExternal, { outfile: 'dist/main.js' }),

  // Such a bundle has no __dirname, and a require() only from the customary banner.
  'esbuild as an ES module': (cwd, isExternal) => withEsbuild(cwd, isExternal, {
    outfile: 'dist/main.mjs',
    format: 'esm',
    banner: { js: "const require = (await import('node:module')).createRequire(import.meta.url);" },
  }),

  async webpack(cwd, isExternal) {
    const stats = await promisify(webpack)({
      context: cwd,
      entry: './app.js',
      mode: 'production',
      target: 'node',
      optimization: { minimize: false },
      output: { path: path.join(cwd, 'dist') },
      externalsType: 'commonjs',
      externals: isExternal ? [/^loopscope(\/|$)/] : [],
    })
    const { errors, warnings } = stats.compilation
    return { bundle: 'dist/main.js', warnings: [...errors, ...warnings].map(({ message }) => message) }
  },
}

async function bundleAndRun(bundler, isExternal) {
  const cwd = portableProject()
  const { bundle, warnings } = await bundler(cwd, isExternal)
  assert.deepEqual(warnings, [])
  const app = startNode([bundle], { cwd })
  await app.result()
  return app
}

for (const [name, bundler] of Object.entries(bundlers)) {
  test(`marked external in ${name}, it measures`, async () => {
    wasMonitored(await bundleAndRun(bundler, true))
  })

  test(`bundled by ${name}, the application runs and is told once to mark it external`, async () => {
    ranUnmonitored(await bundleAndRun(bundler, false), /mark loopscope as external/)
  })
}
