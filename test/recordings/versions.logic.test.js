'use strict'

// Each shape of recording that a release has written gives the report that it always has.

const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { readReport } = require('../../lib/cli/recordings')
const { SLOW, CALM, PROFILED, FULL, recordsOf, saved, edited } = require('../fixtures/recording-v1')
const { run } = require('../support/child')
const { cli } = require('../support/cli')

// Never record it again: it stands for the lines that lack what is added to version 2.
const VERSION_2 = path.join(__dirname, '../fixtures/recording-v2.ndjson')
const ALL = [SLOW, CALM, PROFILED, FULL, VERSION_2]

const isObject = (value) => typeof value === 'object' && value !== null

/** A report may gain fields. */
function withFieldsOf(pinned, value) {
  if (!isObject(pinned) || !isObject(value)) return value
  if (Array.isArray(value)) return value.map((item, at) => withFieldsOf(pinned[at], item))
  return Object.fromEntries(Object.keys(pinned).map((key) => [key, withFieldsOf(pinned[key], value[key])]))
}

for (const file of ALL) {
  const { name } = path.parse(file)
  test(`${name} gives its pinned report`, async () => {
    const pinned = require(`../fixtures/reports/${name}.json`)
    const { stdout, stderr } = await cli(['report', '--json', file])
    assert.deepEqual(withFieldsOf(pinned, JSON.parse(stdout)), pinned)
    assert.doesNotMatch(stderr, /Skipped/)
  })
}

test('a starved stall counts under its cause in both versions', () => {
  const [older, newer] = [FULL, VERSION_2].map((file) => readReport([file]).stallsByCause)
  assert.deepEqual([older.starved, older.callback, newer.starved, newer.callback], [11, 2, 5, 1])
})

test('a line of version 2 may gain fields at any level', () => {
  const enlarge = (value) => {
    if (!isObject(value)) return
    for (const [key, item] of Object.entries(value)) if (key !== 'labels') enlarge(item)
    if (!Array.isArray(value)) value.later = { a: [1] }
  }
  assert.deepEqual(readReport([edited(VERSION_2, enlarge)]), readReport([VERSION_2]))
})

test('a process appends to a file of earlier lines, and all are read', async () => {
  const record = saved(ALL.map((file) => fs.readFileSync(file, 'utf8')).join(''))
  await run(({ sleep }) => sleep(20).then(() => true), { options: { record } })
  const records = recordsOf(record)
  const { intervals, runs, figures } = readReport([record])
  assert.deepEqual([records[0].version, records.at(-1).version, intervals, runs], [1, 2, records.length, 7])
  assert.equal(figures.stalls.count, records.reduce((sum, { stalls }) => sum + stalls.count, 0))
})
