'use strict'

// Durations as a recording's line has them. hdr-histogram-js writes an index offset of 1, which the analyser refuses.

const { deflateSync } = require('node:zlib')

const [COOKIE, DEFLATE_COOKIE] = [0x1c849313, 0x1c849314]
const SIGNIFICANT_DIGITS = 2
const BUCKETS_IN_AN_OCTAVE = 128

/** @param {number} ns */
function bucketOf (ns) {
  const shift = Math.max(Math.floor(Math.log2(ns / BUCKETS_IN_AN_OCTAVE)), 0)
  return shift * BUCKETS_IN_AN_OCTAVE + Math.floor(ns / 2 ** shift)
}

/** @type {(value: number) => number[]} */
const varint = (value) => value < 128 ? [value] : [value % 128 + 128, ...varint(value >>> 7)]

/** @type {(...values: number[]) => Buffer} */
const words = (...values) => Buffer.from(Uint32Array.from(values).buffer).swap32()

/** @param {number[]} values in nanoseconds */
function encoded (values) {
  const counts = new Map()
  for (const bucket of Int32Array.from(values, bucketOf).sort()) counts.set(bucket, (counts.get(bucket) ?? 0) + 1)
  const bytes = []
  let next = 0
  for (const [bucket, count] of counts) {
    // An odd number stands for a run of empty buckets.
    bytes.push(...bucket > next ? varint(2 * (bucket - next) - 1) : [], ...varint(2 * count))
    next = bucket + 1
  }
  const header = words(COOKIE, bytes.length, 0, SIGNIFICANT_DIGITS, 0, 1, 0x7fff, 0xffffffff, 0x3ff00000, 0)
  const stream = deflateSync(Buffer.concat([header, Buffer.from(bytes)]), { level: 0, windowBits: 9, memLevel: 1 })
  return Buffer.concat([words(DEFLATE_COOKIE, stream.length), stream]).toString('base64')
}

/** @param {number[]} ms */
function series (ms) {
  const values = ms.map((each) => Math.round(each * 1e6))
  return { count: values.length, total: values.reduce((sum, value) => sum + value, 0), max: Math.max(0, ...values), hdr: encoded(values) }
}

module.exports = { series }
