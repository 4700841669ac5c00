'use strict'

// Publishes the tarballs of this version: node scripts/release/publish.js [folder]
// npm signs in by itself: as a trusted publisher in the release workflow, and otherwise as `npm login` left it.

const { spawnSync } = require('node:child_process')
const fs = require('node:fs')
const path = require('node:path')
const { version } = require('../../package.json')
const { root, runScript } = require('../build')
const { PLATFORMS } = require('./platforms')

const folder = process.argv[2] ?? path.join(root, 'dist')
/** The main package goes last, so that nobody can install it before its binaries. */
const NAMES = [...Object.keys(PLATFORMS).map((platform) => `loopscope-${platform}`), 'loopscope']

/** @param {string} name */
const tarballOf = (name) => path.resolve(folder, `${name}-${version}.tgz`)

/** @param {string} name */
function isPublished (name) {
  return spawnSync('npm', ['view', `${name}@${version}`, 'version'], { encoding: 'utf8' }).stdout?.trim() === version
}

runScript(() => {
  const missing = NAMES.map(tarballOf).filter((tarball) => !fs.existsSync(tarball))
  if (missing.length > 0) throw new Error(`nothing was published, since these are missing: ${missing.join(', ')}`)

  for (const name of NAMES) {
    if (isPublished(name)) {
      console.log(`${name}@${version} is published already.`)
    } else if (spawnSync('npm', ['publish', tarballOf(name)], { stdio: 'inherit' }).status !== 0) {
      throw new Error(`npm did not publish ${name}. See "Publishing" in docs/platforms.md, then run this again.`)
    }
  }
})
