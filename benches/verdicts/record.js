'use strict'

// Records one run of a service under its load.

const { fork, spawn } = require('node:child_process')
const { once } = require('node:events')
const fs = require('node:fs')
const http = require('node:http')
const path = require('node:path')
const { setTimeout: sleep } = require('node:timers/promises')
const { runLoad } = require('../../examples/sso/harness')

const PRELOAD = require.resolve('../../lib/cli/preload')
const SHOP_RATES = { '/products/7': 150, '/quotes/7': 50, '/export': 3 }
/** Busy two thirds of the time, in bursts of up to 1.5 s. */
const NEIGHBOUR = `(function burst () {
  for (const end = Date.now() + Math.random() * 1500; Date.now() < end;);
  setTimeout(burst, Math.random() * 700)
})()
process.stdin.on('end', process.exit).resume()`

/** @param {{ port: number, seconds: number }} load */
async function loadShop ({ port, seconds }) {
  const [agent, began] = [new http.Agent({ keepAlive: true }), performance.now()]
  /** @type {Promise<unknown>[]} */
  const answers = []
  await Promise.all(Object.entries(SHOP_RATES).map(async ([url, rate]) => {
    for (let sent = 0; sent < seconds * rate; sent++) {
      await sleep(Math.max(began + 1000 * sent / rate - performance.now(), 0))
      const request = http.get({ host: '127.0.0.1', port, path: url, agent })
      answers.push(once(request, 'response').then(([response]) => once(response.resume(), 'end')))
    }
  }))
  await Promise.all(answers)
  agent.destroy()
}

/** `names` is what a right summary says, for each harmful variant. */
const SERVICES = {
  example: {
    load: runLoad,
    names: {
      'lost-yield': /expandGroups|GET \/groups/,
      serialised: /POST \/login/,
      block: /blockSynchronously/,
      errors: /GET \/check/,
      statuses: /401 on GET \/check/,
      tail: /GET \/check/,
    },
  },
  fastify: {
    load: loadShop,
    names: {
      'lost-yield': /exportRows|GET \/export/,
      serialised: /GET \/quotes/,
      block: /blockSynchronously/,
      errors: /GET \/quotes/,
      statuses: /401 on GET \/products/,
      tail: /GET \/quotes/,
    },
  },
}

/**
 * A file that is there already is kept. With `isNoisy` the service shares one core with the neighbour.
 * @param {{ file: string, service: keyof SERVICES, variant: string, seconds: number, isNoisy: boolean }} run
 */
async function record ({ file, service, variant, seconds, isNoisy }) {
  if (fs.existsSync(file)) return
  const pinned = ['-c', '0', process.execPath]
  const neighbour = isNoisy ? spawn('taskset', [...pinned, '-e', NEIGHBOUR]) : null
  const child = fork(path.join(__dirname, `${service}-service.js`), [variant], {
    execPath: isNoisy ? 'taskset' : process.execPath,
    execArgv: [...isNoisy ? pinned : [], '--require', PRELOAD],
    env: { ...process.env, LOOPSCOPE_RECORD: file },
  })
  const exited = once(child, 'exit')
  try {
    const failed = exited.then(() => Promise.reject(new Error(`the ${service} service ended early`)))
    await Promise.race([failed, once(child, 'message').then(async ([{ port }]) => {
      await SERVICES[service].load({ port, seconds })
    })])
  } finally {
    neighbour?.kill()
    if (child.connected) child.disconnect()
    await exited
  }
}

module.exports = { SERVICES, record }
