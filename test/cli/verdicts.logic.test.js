'use strict'

// What `compare` says of routes, on seeded recordings of a simulated service.

const assert = require('node:assert/strict')
const { test } = require('node:test')
const { simulate } = require('../../benches/verdicts/simulation')
const { comparisonText } = require('../../lib/report/text/comparison')
const { tempDir } = require('../support/child')
const { cli, refused } = require('../support/cli')

const directory = tempDir()
const compared = (before, after) => simulate(directory, { seconds: 6, ...before }, after, 0).compare(3)
const figure = ({ changes }, route, metric) => changes.find((change) => change.route === route && change.metric === `route.${metric}`)

function assertRegressed({ verdict, summary }, pattern) {
  assert.equal(verdict, 'regressed', summary.join(' '))
  assert.match(summary.join(' '), pattern)
}

test('a shift of 1% in statuses is a regression in either direction', () => {
  assertRegressed(compared({}, { refused: 0.03 }), /^Share of status 401 on GET \/check rose from (2|1\.9)[.\d]*% to (3|2\.9)[.\d]*%.* now refused/)
  assertRegressed(compared({}, { refused: 0.01 }), /^Share of status 401 on GET \/check fell .* now get through/)
  assertRegressed(compared({ isRegular: false, refused: 0.01 }, { refused: 0 }), /fell from [.\d]+% to 0%/)
})

test('so is one in the answers of middleware, which have no route', () => {
  assertRegressed(compared({}, { guarded: 0.01 }), /^Share of status 401 on \(unmatched\) rose from 0% .* middleware/)
  assertRegressed(compared({ guarded: 0.02 }, { guarded: 0 }), /^Share of status 401 on \(unmatched\) fell .* to 0%/)
})

test('a status that varies by chance is no regression, and the verdict says how far it may have moved', () => {
  const { verdict, summary, warnings } = compared({ isRegular: false, refused: 0.3 }, {})
  assert.equal(verdict, 'unchanged')
  assert.match(summary[1], /share of status 401 on GET \/check ±[2-7][.\d]* points/)
  assert.match(warnings.join(), /Too few requests to rule out a change on GET \/check/)
})

test('an error is named by its status, and fewer errors are an improvement with a doubt', () => {
  assertRegressed(compared({}, { failing: 0.02 }), /^Error rate of GET \/check rose .* Status 500 went from 0% to/)
  assertRegressed(compared({ failing: 0.04, timeoutMs: 50 }, { failing: 0, hung: 0.04 }), /got no answer went from 0% to/)
  const { verdict, summary } = compared({ failing: 0.02 }, { failing: 0 })
  assert.equal(verdict, 'improved')
  assert.match(summary.join(' '), /not swallowed/)
})

for (const timeoutMs of [200, 3000, 10_000, Infinity]) {
  test(`unanswered requests count in full when clients wait for ${timeoutMs} ms`, () => {
    const found = compared({ timeoutMs }, { hung: 0.039 })
    const { after, low, high } = figure(found, 'GET /check', 'errorRate')
    assert.ok(Math.abs(after - 0.039) < 0.003 && low < 0.039 && high > 0.039, `${after}, ${low} to ${high}`)
    assertRegressed(found, /^Error rate of GET \/check rose .* got no answer/)
  })
}

test('a route that never answers has failed, and requests that are merely under way have not', () => {
  const found = compared({ refused: 0 }, { hung: 1 })
  assert.deepEqual([found.verdict, figure(found, 'GET /check', 'errorRate').after], ['regressed', 1])
  assert.equal(figure(compared({ remoteMs: 1500, isCutOff: true }, {}), 'POST /login', 'errorRate').after, 0)
})

test('a tail decides while the median stays', () => {
  const found = compared({}, { tail: 3 })
  assertRegressed(found, /^P9\d duration of POST \/login rose .* Only its slowest requests/)
  assert.equal(figure(found, 'POST /login', 'duration.p50Ms').verdict, 'unchanged')
  assert.equal(figure(found, 'GET /roles', 'duration.p90Ms'), undefined)
})

test('a percentile that lies at a gap between two kinds of request convicts nothing', () => {
  const verdicts = Array.from({ length: 8 }, (_, seed) => {
    return simulate(directory, { seconds: 6, isRegular: false, slowShare: 0.1, tail: 10 }, {}, seed).compare(3).verdict
  })
  assert.ok(!verdicts.includes('regressed'), verdicts.join())
})

test('routes that slow together are said to share something, and the one that got faster is named', () => {
  for (const neighbour of [0, 0.08]) {
    assertRegressed(compared({ neighbour }, { concurrency: 30 }), /GET \/check and POST \/login slowed together.* pool.* GET \/roles got faster/)
  }
})

test('an unchanged verdict states what it leaves open, in a few rows and with no word of probes', () => {
  const found = compared({}, { hasProbes: true })
  assert.deepEqual([found.verdict, found.warnings], ['unchanged', []])
  assert.match(found.summary[1], /^The largest harm that is not ruled out: .* p9\d duration .* error rate of GET \/roles \+[.\d]+ points/)
  const text = comparisonText(found)
  assert.equal(text.filter((line) => line.endsWith('within margin')).length, 5)
  assert.ok(text.length <= 20 && !/healthz|metrics/.test(found.summary.join()), text.join('\n'))
})

test('--limit can name one route', async () => {
  const [before, after] = simulate(directory, { seconds: 4 }, {}, 0).record(3)
  const limited = (...limits) => cli(['compare', '--before', before, '--after', after, ...limits.map((limit) => `--limit=${limit}`)])
  const [met, exceeded, misspelt, unknown] = await Promise.all([
    limited('GET /check:duration.p90Ms=20', 'GET /check:route.errorRate=0', 'POST /login:statusShare.401=0'),
    limited('POST /login:duration.p90Ms=20'),
    limited('GET /users/:id:duration.p90Ms=20'),
    limited('GET /check:lag.p99Ms=20'),
  ])
  assert.deepEqual([met.code, exceeded.code, misspelt.code], [0, 1, 2], met.stdout)
  assert.match(exceeded.stdout, /Over the limit: route.duration.p90Ms is [.\d]+ on POST \/login/)
  assert.match(misspelt.stdout, /route\s+named\s+GET\s+\/users\/:id\./)
  refused(unknown, /--limit GET \/check:lag.p99Ms is not a metric of a route/)
})
