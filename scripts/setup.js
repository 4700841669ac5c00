'use strict'

// Makes a fresh clone ready: installs the dependencies if they are missing or stale, and builds the addon.

const { spawnSync } = require('node:child_process')
const fs = require('node:fs')
const path = require('node:path')

const root = path.join(__dirname, '..')

/** @param {string} file */
const changedAt = (file) => fs.statSync(path.join(root, file), { throwIfNoEntry: false })?.mtimeMs ?? 0

/** @type {(command: string, args: string[]) => void} */
function run (command, args) {
  const { status } = spawnSync(command, args, { cwd: root, stdio: 'inherit' })
  if (status !== 0) process.exit(status ?? 1)
}

if (changedAt('node_modules/.package-lock.json') < changedAt('package-lock.json')) {
  console.error('Installing dependencies...')
  run('npm', ['ci', '--ignore-scripts', '--include=dev', '--loglevel=error'])
}
console.error('Building the addon (a few minutes the first time)...')
run(process.execPath, [path.join(__dirname, 'build.js')])
