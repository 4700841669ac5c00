'use strict'

// index.d.ts and the manual agree with the table of metrics, and with what a real process reports.

const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { before, test } = require('node:test')
const ts = require('typescript')
const { COLUMNS } = require('../../lib/native/unpack')
const { ROOT, run } = require('../support/child')

const TYPES = path.join(ROOT, 'index.d.ts')
const program = ts.createProgram([TYPES], { strict: true, lib: ['lib.es5.d.ts'], types: [] })
const checker = program.getTypeChecker()

function declared(name) {
  const exported = checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(TYPES)))
  return checker.getDeclaredTypeOfSymbol(exported.find((symbol) => symbol.name === name))
}

/** Each field's path, with a `?` where it or an object around it may be null. */
function leaves(type, path = [], isOptional = false) {
  const present = type.getNonNullableType()
  isOptional ||= present !== type
  const isObject = present.flags & (ts.TypeFlags.Object | ts.TypeFlags.Intersection) && !checker.isArrayType(present)
  if (!isObject) return [path.join('.') + (isOptional ? '?' : '')]
  return present.getProperties().flatMap((field) => leaves(checker.getTypeOfSymbol(field), [...path, field.name], isOptional))
}

let seen
before(async () => {
  seen = await run(async ({ loopscope, inPhase, spin, settle }) => {
    await inPhase('timers', () => spin(200))
    await settle()
    loopscope.stop()
    const objects = (value) => value && typeof value === 'object' ? [value, ...Object.values(value).flatMap(objects)] : []
    const all = objects([loopscope.metrics(), loopscope.metrics()])
    return { metrics: loopscope.metrics(), shared: all.length - new Set(all).size }
  })
})

test('the type Metrics has the fields of the table, and the same ones may be null', () => {
  const fields = COLUMNS.map(({ path, isOptional }) => path + (isOptional ? '?' : ''))
  assert.deepEqual(leaves(declared('Metrics')).sort(), ['status', 'reason?', ...fields].sort())
})

test('stalls and blockers have the fields of their types, and the manual names those of a stall', () => {
  const fieldsOf = (name) => declared(name).getProperties().map((field) => field.name).sort()
  assert.deepEqual(Object.keys(seen.metrics.stalls.recent[0]).sort(), fieldsOf('Stall'))
  assert.deepEqual(Object.keys(seen.metrics.blockers[0]).sort(), fieldsOf('Blocker'))
  const manual = fs.readFileSync(path.join(ROOT, 'docs/metrics.md'), 'utf8')
  assert.deepEqual(fieldsOf('Stall').filter((field) => !manual.includes(`\`${field}\``)), [])
})

test('no object is shared between two results, or within one', () => {
  assert.ok(seen.metrics.stalls.longest[0].stack.length > 0)
  assert.equal(seen.shared, 0)
})
