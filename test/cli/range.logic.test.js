'use strict'

const assert = require('node:assert/strict')
const { test } = require('node:test')
const { parseTime } = require('../../lib/cli/time')
const { SLOW, edited } = require('../fixtures/recording-v1')
const { cli, refused } = require('../support/cli')

const MINUTE = 60_000

/** Eight intervals of a minute. */
const minutesFrom = (start) => edited(SLOW, (record, at) => {
  Object.assign(record, { from: start + at * MINUTE, to: start + (at + 1) * MINUTE })
})
const AT_MIDNIGHT = minutesFrom(Date.parse('2026-02-28T23:56Z'))

test('a time is an instant, a time of day or a duration, and UTC unless it has an offset', () => {
  const at = Date.parse('2026-03-01T14:05Z')
  for (const text of ['2026-03-01T14:05', '2026-03-01 14:05:00 UTC', '2026-03-01T14:05:00.000Z', '2026-03-01T15:05+01:00', '2026-03-01T9:05-0500', '15m']) {
    assert.deepEqual(parseTime(text, at + 15 * MINUTE), { at }, text)
  }
  assert.deepEqual(parseTime('2026-03-01', 0), { at: Date.parse('2026-03-01T00:00Z') })
  assert.deepEqual(parseTime('2:30+01', 0), { timeOfDay: 90 * MINUTE })
  for (const text of ['15', 'yesterday', '2026-02-30', '2026-13-01', '25:00', '14:65', '14:05 CET', '2026-03-01T14', '-5m']) {
    assert.equal(parseTime(text, 0), null, text)
  }
})

test('a range takes the intervals that overlap it, whatever the time zone of the machine', async () => {
  const { stdout } = await cli(['report', AT_MIDNIGHT, '--since', '23:58:30', '--until', '00:01'], { env: { TZ: 'Asia/Tokyo' } })
  assert.match(stdout, /^Recorded .* in 3 intervals/m)
  assert.match(stdout, /^Span +2026-02-28 23:58:00 to 2026-03-01 00:01:00 UTC$/m)
  assert.match(stdout, /^Asked for +since 2026-02-28 23:58:30 until 2026-03-01 00:01:00 UTC;/m)
})

test('the two sides of an instant add up to the whole', async () => {
  const ranges = [[], ['--until', '2026-03-01'], ['--since', '2026-03-01T01:00+01:00']]
  const outputs = await Promise.all(ranges.map((range) => cli(['report', '--json', AT_MIDNIGHT, ...range])))
  const [whole, before, after] = outputs.map(({ stdout }) => JSON.parse(stdout))
  assert.deepEqual([before.iterations + after.iterations, before.to], [whole.iterations, after.from])
})

test('a duration counts back from now', async () => {
  const { stdout } = await cli(['report', minutesFrom(Date.now() - 8 * MINUTE), '--since', '3m'])
  assert.match(stdout, / in 3 intervals/)
})

test('an empty range says what the recording covers, and a mistake is named', async () => {
  const mistakes = [
    [['--since', '03:00'], /since 2026-03-01 03:00:00 UTC\nThe recording covers 2026-02-28 23:56:00 to 2026-03-01 00:04:00 UTC/],
    [['--until', 'noon'], /--until needs a time such as/],
    [['--since', '5m', '--until', '15m'], /--since 5m is not before --until 15m/],
  ]
  await Promise.all(mistakes.map(async ([args, message]) => refused(await cli(['report', AT_MIDNIGHT, ...args]), message)))
})
