'use strict'

// Starts a real PostgreSQL and a real Redis on loopback, each with a directory of its own.

const assert = require('node:assert/strict')
const { spawn, spawnSync } = require('node:child_process')
const { once } = require('node:events')
const fs = require('node:fs')
const os = require('node:os')
const path = require('node:path')
const { skipWithout } = require('../support/other-programs')
const { freePort } = require('./prometheus-server')

/** Debian keeps the server's programs off PATH. */
const DEBIAN = '/usr/lib/postgresql'
const postgresDir = [...fs.existsSync(DEBIAN) ? fs.readdirSync(DEBIAN).map((version) => path.join(DEBIAN, version, 'bin')) : [],
  ...process.env.PATH.split(path.delimiter)].find((dir) => fs.existsSync(path.join(dir, 'initdb')))
const needsDatabases = skipWithout('PostgreSQL or Redis', postgresDir && !spawnSync('redis-server', ['--version']).error)

/** PostgreSQL refuses to run as root. */
const USER = process.getuid() === 0 ? { uid: 65534, gid: 65534 } : {}

async function startServer(program, argsFor, ready) {
  const [port, cwd] = [await freePort(), fs.mkdtempSync(path.join(os.tmpdir(), 'loopscope-database-'))]
  if (USER.uid) fs.chownSync(cwd, USER.uid, USER.gid)
  const child = spawn(program, argsFor(String(port), cwd), { ...USER, cwd, env: { PATH: process.env.PATH } })
  const closed = once(child, 'close').finally(() => fs.rmSync(cwd, { recursive: true, force: true }))
  process.once('exit', () => child.kill('SIGINT'))
  let output = ''
  await new Promise((resolve, reject) => {
    for (const stream of [child.stdout, child.stderr]) stream.on('data', (text) => ready.test(output += text) && resolve())
    closed.then(() => reject(new Error(`${program} ended\n${output}`)), reject)
  })
  return { port, stop: () => child.kill('SIGINT') && closed }
}

const startPostgres = () => startServer(path.join(postgresDir, 'postgres'), (port, cwd) => {
  const made = spawnSync(path.join(postgresDir, 'initdb'), ['-D', cwd, '-U', 'test', '-A', 'trust', '--no-sync', '--no-locale'], { ...USER, cwd })
  assert.equal(made.status, 0, String(made.stderr))
  return ['-D', cwd, '-h', '127.0.0.1', '-p', port, '-k', '', '-F']
}, /ready to accept connections/)

const startRedis = () => startServer('redis-server', (port) => ['--bind', '127.0.0.1', '--port', port, '--save', ''], /Ready to accept/)

module.exports = { needsDatabases, startPostgres, startRedis }
