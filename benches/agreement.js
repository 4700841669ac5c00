'use strict'

// node benches/agreement.js [--seconds 60]
//
// Profiles oidc-provider's saturated token endpoint with loopscope and with V8's own profiler, the one behind
// --cpu-prof, over the same span, and compares the ten functions with the most time of their own. It does so once
// as hotspots count, where Node's functions are part of whoever called them, and once with those apart.

const { once } = require('node:events')
const { Session } = require('node:inspector/promises')
const { fileURLToPath } = require('node:url')
const { parseArgs } = require('node:util')
const { connectLoad } = require('./requests/load')
const { tokenEndpoint } = require('./requests/services')
const { startChild } = require('./support/child')
const { startMonitoring } = require('./support/monitoring')
const { printMachine, printTable } = require('./support/report')
const { positiveInteger, runScript } = require('./support/script')
const { sum } = require('./support/statistics')

/** @typedef {import('node:inspector').Profiler.Profile} Profile */
/** @typedef {[name: string, share: number][]} Shares */

const HEAVIEST = 10
const WARM_UP_MS = 5000

/**
 * Native calls go to the JavaScript function that made them, since the two profilers name those differently.
 * @param {Profile} profile
 * @param {boolean} countsNode
 * @returns {Shares} each function's share of the time that is counted, heaviest first
 */
function ownShares({ nodes, samples = [], timeDeltas = [] }, countsNode) {
  /** @type {Map<number, string | undefined>} */
  const owners = new Map()
  const byId = new Map(nodes.map((node) => [node.id, node]))
  /** @type {(node: Profile['nodes'][0], caller?: string) => void} */
  function visit({ id, callFrame: { functionName, url }, children = [] }, caller) {
    const file = (url.startsWith('file:') ? fileURLToPath(url) : url).replace(/.*node_modules\//, '')
    const name = functionName.replace(/^\(anonymous\)$|^<anonymous>$/, '') || '(anonymous)'
    const counts = countsNode ? file !== 'node:native' : !file.startsWith('node:')
    const owner = file && counts ? `${name} (${file})` : caller
    owners.set(id, owner)
    for (const child of children) visit(/** @type {Profile['nodes'][0]} */ (byId.get(child)), owner)
  }
  visit(nodes[0])
  /** @type {Map<string, number>} */
  const times = new Map()
  samples.forEach((id, at) => {
    const owner = owners.get(id)
    // A sample lasts until the next one.
    if (owner) times.set(owner, (times.get(owner) ?? 0) + (timeDeltas[at + 1] ?? 0))
  })
  const total = sum([...times.values()])
  return [...times].sort((a, b) => b[1] - a[1]).map(([name, time]) => [name, time / total])
}

/** Serves until asked for a span, and answers with both profiles of it. */
async function serve() {
  const loopscope = startMonitoring()
  const { server, request } = await tokenEndpoint()
  await once(server.listen(0, '127.0.0.1'), 'listening')
  process.once('message', async (/** @type {number} */ windowMs) => {
    const session = new Session()
    session.connect()
    await session.post('Profiler.enable')
    await session.post('Profiler.start')
    await new Promise((resolve) => setTimeout(resolve, windowMs))
    const ours = loopscope.profile({ format: 'cpuprofile', windowMs })
    const { profile } = await session.post('Profiler.stop')
    const profiles = [profile, JSON.parse(String(await ours))]
    process.send?.([false, true].map((countsNode) => profiles.map((each) => ownShares(each, countsNode))))
  })
  return { request, port: /** @type {import('node:net').AddressInfo} */ (server.address()).port }
}

/** @type {(title: string, shares: Shares[]) => void} */
function printAgreement(title, [theirs, ours]) {
  const percent = (share = 0) => `${(100 * share).toFixed(1)}%`
  const ranks = theirs.slice(0, HEAVIEST).map(([name]) => ours.findIndex(([other]) => other === name))
  printTable([title, 'V8', 'loopscope', 'Rank in loopscope'], ranks.map((rank, at) => {
    return [theirs[at][0], percent(theirs[at][1]), percent(ours[rank]?.[1]), rank < 0 ? 'absent' : String(rank + 1)]
  }))
  console.log(`\n${ranks.filter((rank) => rank >= 0 && rank < HEAVIEST).length} of them are among loopscope's ${HEAVIEST} heaviest.\n`)
}

async function main() {
  const { values } = parseArgs({ options: { seconds: { type: 'string', default: '60' } } })
  const windowMs = 1000 * positiveInteger('seconds', values.seconds)
  printMachine()
  const { child, result, stop } = startChild(__filename, 'serve', null)
  /** @type {Shares[][] | undefined} */
  let shares
  try {
    const load = connectLoad(await result)
    for (const end = performance.now() + WARM_UP_MS; performance.now() < end;) await load(320)
    child.once('message', (/** @type {any} */ answer) => { shares = answer }).send(windowMs)
    while (!shares) await load(320)
  } finally {
    await stop()
  }
  printAgreement("V8's heaviest, with their calls to Node", shares[0])
  printAgreement("V8's heaviest, Node's own apart", shares[1])
}

module.exports = { serve }

if (require.main === module) runScript(main)
