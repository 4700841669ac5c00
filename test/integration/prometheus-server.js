'use strict'

// Starts a real Prometheus on loopback, with the shipped rules.

const { spawn } = require('node:child_process')
const { once } = require('node:events')
const fs = require('node:fs')
const net = require('node:net')
const path = require('node:path')
const { setTimeout: sleep } = require('node:timers/promises')
const { ROOT, reportHang, tempDir } = require('../support/child')

const RULES_DIR = path.join(ROOT, 'deploy', 'prometheus')
const RULE_FILES = ['recording-rules.yml', 'alerting-rules.yml']
/** Each minute in the rules lasts this long here. promtool's tests run them at their true length. */
const SECONDS_PER_MINUTE = 2

/** Tries until `attempt` stops throwing, and gives its result. */
async function eventually(attempt, timeoutMs = 40_000) {
  const deadline = Date.now() + timeoutMs
  for (;; await sleep(250)) {
    try {
      return await attempt()
    } catch (error) {
      if (Date.now() <= deadline) continue
      reportHang(`no success in ${timeoutMs} ms`)
      throw error
    }
  }
}

async function freePort() {
  const server = net.createServer().listen(0, '127.0.0.1')
  await once(server, 'listening')
  const { port } = server.address()
  await once(server.close(), 'close')
  return port
}

async function startPrometheus(job, ports) {
  const dir = tempDir()
  for (const name of RULE_FILES) {
    const rules = fs.readFileSync(path.join(RULES_DIR, name), 'utf8')
    const shortened = rules.replace(/(?<=\[|for: )(\d+)m\b/g, (_, minutes) => `${minutes * SECONDS_PER_MINUTE}s`)
    fs.writeFileSync(path.join(dir, name), shortened)
  }
  fs.writeFileSync(path.join(dir, 'prometheus.yml'), JSON.stringify({
    global: { scrape_interval: '1s', evaluation_interval: '1s' },
    rule_files: RULE_FILES,
    scrape_configs: [{ job_name: job, static_configs: [{ targets: ports.map((port) => `127.0.0.1:${port}`) }] }],
  }))

  const address = `127.0.0.1:${await freePort()}`
  const flags = ['--config.file=prometheus.yml', '--storage.tsdb.path=data', `--web.listen-address=${address}`]
  const stdio = ['ignore', 'ignore', 'inherit']
  const child = spawn('prometheus', [...flags, '--log.level=error'], { cwd: dir, stdio })
  await once(child, 'spawn')
  const closed = once(child, 'close')
  const kill = () => child.kill('SIGKILL')
  process.on('exit', kill)

  async function api(route, parameters) {
    const response = await fetch(`http://${address}/api/v1/${route}?${new URLSearchParams(parameters)}`)
    const { status, data, error } = await response.json()
    if (status !== 'success') throw new Error(`${error}: ${JSON.stringify(parameters)}`)
    return data
  }

  return {
    url: `http://${address}`,
    api,
    /** Each series of an instant query: its labels, `value`, and `atMs`. */
    async query(query) {
      const { result } = await api('query', { query })
      return result.map(({ metric, value: [at, value] }) => ({ ...metric, value: Number(value), atMs: at * 1000 }))
    },
    stop() {
      kill()
      return closed
    },
  }
}

module.exports = { RULES_DIR, SECONDS_PER_MINUTE, eventually, freePort, startPrometheus }
