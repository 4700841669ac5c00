'use strict'

// Under Node's permission model the preload can be neither read nor loaded, and the program would not start.

const os = require('node:os')
const path = require('node:path')
const { findBinary } = require('../native/binding')

const PERMISSION_FLAG = /^--(experimental-)?permission$/

/** @param {string} word */
const quoted = (word) => `"${word.replace(/["\\]/g, '\\$&')}"`

/** @param {string} recording */
function neededFlags (recording) {
  const packages = new Set([path.resolve(__dirname, '..', '..'), path.dirname(findBinary('loopscope'))])
  const readable = [...[...packages].map((directory) => `${directory}/*`), recording]
  if (process.platform === 'linux') readable.push('/proc/self/maps')
  return ['--allow-addons', ...readable.map((each) => `--allow-fs-read=${each}`)]
}

/**
 * Adds what loopscope needs beside the flag that turns the model on, since Node refuses `--allow-*` without it.
 * @param {string[]} program
 * @param {string} nodeOptions
 * @param {string} recording
 * @returns {{ program: string[], nodeOptions: string, notice: string[] }}
 */
function grantPermissions (program, nodeOptions, recording) {
  const inOptions = nodeOptions.split(/[\s"]+/).some((word) => PERMISSION_FLAG.test(word))
  const at = inOptions ? -1 : nodeFlagIndex(program)
  if (!inOptions && at < 0) return { program, nodeOptions, notice: [] }

  const flags = neededFlags(recording)
  const notice = [
    `loopscope: the program uses Node's permission model. To watch it, this run adds ${flags.join(' ')}`,
    'loopscope: with --allow-addons the program can load any native addon, which the model does not restrict.',
  ]
  if (inOptions) return { program, nodeOptions: [nodeOptions, ...flags.map(quoted)].join(' '), notice }
  return { program: [...program.slice(0, at + 1), ...flags, ...program.slice(at + 1)], nodeOptions, notice }
}

/** Node's options that are commonly given their value as a word of its own. */
const TAKES_VALUE = /^(-[rCep]|--(require|import|(experimental-)?loader|conditions|eval|print|env-file|title|disable-warning|allow-fs-(read|write)))$/

/**
 * Where Node itself is given the flag, or -1. After the script's name it is the script's own argument.
 * @param {string[]} program
 */
function nodeFlagIndex (program) {
  const node = program.findIndex((word) => word === process.execPath || /^node(js|-?\d+)?$/.test(path.basename(word)))
  if (node < 0) return -1
  for (let at = node + 1; program[at]?.startsWith('-') && program[at] !== '--'; at++) {
    if (PERMISSION_FLAG.test(program[at])) return at
    if (TAKES_VALUE.test(program[at])) at++
  }
  return -1
}

/** A `NODE_OPTIONS` that is exported restricts this command too, and it does not try to get around that. */
function refuseIfRestricted () {
  const { permission } = process
  const isEnough = () => permission.has('child') && permission.has('fs.read', os.tmpdir()) && permission.has('fs.write', os.tmpdir())
  if (!permission || isEnough()) return
  throw new Error("Node's permission model restricts loopscope itself, which must start the program and write a recording. " +
    'Give the flags to the program alone: loopscope run -- env NODE_OPTIONS="..." node app.js')
}

module.exports = { grantPermissions, refuseIfRestricted, quoted }
