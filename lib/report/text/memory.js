'use strict'

const { bytes, capitalized } = require('../../wording/format')
const { LEAK_ADVICE, courseText, fullHeapText, liveText, outsideHeapTexts } = require('../../wording/memory')
const { indented } = require('./layout')

/** @param {import('../../native/analysis').Report} report */
function memoryText ({ figures: { memory }, memoryCourses, runs }) {
  if (!memory) return []
  const [live, full, { heapLive }] = [liveText(memory), fullHeapText(memory), memoryCourses]
  const sizes = [
    live ? `live heap ${live}` : `heap ${bytes(memory.heapUsedBytes)}, and no full collection yet`,
    `external ${bytes(memory.externalBytes)}`,
    ...memory.rssBytes === null ? [] : [`resident ${bytes(memory.rssBytes)}`],
  ]
  return [`Memory at the end${runs > 1 ? ', in the thread nearest its limit' : ''}: ${sizes.join('; ')}`, ...indented([
    ...heapLive && heapLive.peakBytes > Math.min(heapLive.firstBytes, heapLive.lastBytes) ? [`The live heap went ${courseText(heapLive)}.`] : [],
    ...full ? [capitalized(full), LEAK_ADVICE] : [],
    ...outsideHeapTexts(memoryCourses),
  ])]
}

module.exports = { memoryText }
