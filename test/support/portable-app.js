'use strict'

// What the portable application must print where loopscope works, and where it cannot.

const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { ROOT, tempDir } = require('./child')
const { between, covers, onlyStall, noStall, inStack } = require('./expect')

/** Puts the package in `dir` as an installation would, with a binary of its own. */
function copyPackage(dir) {
  const shipped = /^(package\.json|(index|otel|prometheus)\.js|lib|.*\.node)$/
  for (const name of fs.readdirSync(ROOT).filter((name) => shipped.test(name))) {
    fs.cpSync(path.join(ROOT, name), path.join(dir, name), { recursive: true })
  }
  return dir
}

/** A project whose app.js is the portable application. Bundlers and Deno treat a linked package differently. */
function portableProject(files = {}) {
  const dir = tempDir()
  copyPackage(path.join(dir, 'node_modules', 'loopscope'))
  fs.copyFileSync(require.resolve('../fixtures/survival/portable-app'), path.join(dir, 'app.js'))
  for (const [name, text] of Object.entries(files)) fs.writeFileSync(path.join(dir, name), text)
  return dir
}

function wasMonitored({ stdout, stderr }) {
  const { result: blockMs, metrics, errors, exposition } = JSON.parse(stdout)
  assert.deepEqual([metrics.status, metrics.reason, errors, stderr], ['running', null, [], ''])
  covers(onlyStall(metrics).durationMs, blockMs, 'the stall')
  inStack(onlyStall(metrics).stack, 'plantedBlock')
  assert.match(exposition, /^loopscope_stalls_total\{cause="callback"\} [1-9]/m)
}

function ranUnmonitored({ stdout, stderr }, remedy) {
  const { result: blockMs, metrics, events, errors } = JSON.parse(stdout)
  between(blockMs, 200, Infinity, "the application's own result")
  assert.deepEqual([metrics.status, events, errors], ['unsupported', ['loopscope.status'], []])
  assert.match(metrics.reason, remedy)
  noStall(metrics)
  assert.equal(stderr.match(/loopscope is not monitoring/g)?.length, 1, `expected one warning: ${stderr}`)
  assert.ok(stderr.includes(metrics.reason), stderr)
}

module.exports = { copyPackage, portableProject, wasMonitored, ranUnmonitored }
