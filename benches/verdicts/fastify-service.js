'use strict'

// A shop on Fastify, in the variant that the first argument names.

const { setImmediate: turn, setTimeout: sleep } = require('node:timers/promises')
const async = require('async')
const { fastify } = require('fastify')
const { blockSynchronously, everyNth, variant } = require('./faults')

/** @typedef {(error?: Error | null, result?: unknown) => void} Callback */

const SERVICES_MS = [12, 8, 5]
const ROWS_PER_TURN = 40
const rows = Array.from({ length: 6000 }, (_, id) => JSON.stringify({ id, lines: [id % 7, id % 11, id % 13], note: 'x'.repeat(200) }))
const isDue = everyNth(25)
/** The port that shifts statuses lets half of the revoked keys in. */
const isRevoked = everyNth(variant === 'statuses' ? 100 : 50)
const isUncached = everyNth(5)

/** @type {(row: string) => number} */
const sizeOf = (row) => JSON.stringify({ ...JSON.parse(row), exported: true }).length

const withCallbacks = {
  /** @param {Callback} done */
  quote (done) {
    async.parallel(SERVICES_MS.map((ms) => (next) => setTimeout(next, ms, null, ms)), done)
  },
  /** @param {Callback} done */
  exportRows (done) {
    let size = 0
    async.eachOfSeries(rows, (row, at, next) => {
      size += sizeOf(row)
      if (Number(at) % ROWS_PER_TURN === 0) setImmediate(next)
      else next()
    }, (error) => done(error, size))
  },
}

async function quote () {
  if (variant === 'errors' && isDue()) throw new Error('no price')
  if (variant === 'block' && isDue()) blockSynchronously()
  if (variant === 'tail' && isUncached()) await sleep(2 * SERVICES_MS[0])
  if (variant !== 'serialised') return Promise.all(SERVICES_MS.map((ms) => sleep(ms, ms)))
  const answers = []
  for (const ms of SERVICES_MS) answers.push(await sleep(ms, ms))
  return answers
}

async function exportRows () {
  let size = 0
  for (const [at, row] of rows.entries()) {
    size += sizeOf(await row)
    if (variant !== 'lost-yield' && at % ROWS_PER_TURN === 0) await turn()
  }
  return size
}

const app = fastify()
app.get('/products/:id', (_request, reply) => { reply.code(isRevoked() ? 401 : 200).send(JSON.parse(rows[7])) })
if (variant === 'callbacks') {
  app.get('/quotes/:id', (_request, reply) => withCallbacks.quote((error, result) => reply.send(error ?? result)))
  app.get('/export', (_request, reply) => withCallbacks.exportRows((error, result) => reply.send(error ?? result)))
} else {
  app.get('/quotes/:id', quote).get('/export', exportRows)
}
app.listen({ host: '127.0.0.1', port: 0 }).then(() => process.send?.(app.server.address()))
