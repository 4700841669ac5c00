'use strict'

// A selection as text: in the page's fields, and in its address.

const assert = require('node:assert/strict')
const { test } = require('node:test')
const { fragmentOf, selectionIn } = require('../../lib/report/page/selection/address')
const { fieldText, typedRange } = require('../../lib/report/page/selection/typed-range')

const at = (dayAndTime) => Date.parse(`2026-03-${dayAndTime}Z`)
const between = (from, to) => ({ from: at(from), to: at(to) })

test('a time with no date is in what is shown, or nearest to it', () => {
  const [morning, night, week] = [between('01T09:00:30', '01T10:00'), between('01T23:00', '02T01:00'), between('01T12:00', '08T12:00')]
  for (const [from, to, whole, expected, shown = whole] of [
    ['9:10', '09:20:30.5 UTC', morning, between('01T09:10', '01T09:20:30.500')],
    ['08:00', '11:00', morning, between('01T08:00', '01T11:00')],
    ['', '09:30', morning, between('01T09:00:30', '01T09:30')],
    [' 09:30 ', '', morning, between('01T09:30', '01T10:00')],
    ['23:50', '00:10', night, between('01T23:50', '02T00:10')],
    ['00:05', '00:10', night, between('02T00:05', '02T00:10')],
    ['2026-03-04 10:00', '10:05', week, between('04T10:00', '04T10:05')],
    ['10:00', '10:05', week, between('05T10:00', '05T10:05'), between('05T10:00:20', '07T11:00')],
    ['09:20', '09:10', morning, null],
    ['25:00', '26:00', morning, null],
    ['noon', '09:10', morning, null],
  ]) assert.deepEqual(typedRange(from, to, { shown, whole }), expected, `${from} to ${to}`)
})

test('the fields and the address read back as what was selected', () => {
  const [range, threads] = [between('01T09:00:00.007', '01T09:00:02'), [{ run: 'a' }, { run: 'b&from=#%' }]]
  assert.deepEqual(typedRange(fieldText(range.from), fieldText(range.to), { shown: range, whole: range }), range)
  for (const selection of [{ range, thread: 1 }, { range: null, thread: 0 }, { range, thread: null }, { range: null, thread: null }]) {
    assert.deepEqual(selectionIn(fragmentOf(selection, threads), threads), selection)
  }
  for (const fragment of ['run=c', 'from=1&to=2', 'from=2026-03-01T09:00Z', 'from=2026-03-02T09:00Z&to=2026-03-01T09:00Z']) {
    assert.equal(selectionIn(fragment, threads), null, fragment)
  }
})
