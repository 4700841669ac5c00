'use strict'

// A full-screen view, which leaves the terminal as it found it.

const { printable } = require('../wording/format')
const { write } = require('./output')
const { dieOf } = require('./signals')

/** The alternate screen, no cursor, and no wrapping, which a name in wide characters would cause. */
const ENTER = '\x1b[?1049h\x1b[?25l\x1b[?7l'
const LEAVE = '\x1b[?7h\x1b[?25h\x1b[?1049l'
const HOME = '\x1b[H'
const ERASE_LINE = '\x1b[2K'
const ERASE_BELOW = '\x1b[J'
/** q, and Ctrl-C, which is no signal in raw mode. */
const QUIT_KEYS = ['q', '\x03']
/** @type {NodeJS.Signals[]} */
const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP']

/**
 * Draws again every `everyMs` and on a resize, until the user quits or `render` throws.
 * @param {(size: { columns: number, rows: number }) => string[]} render
 * @param {number} everyMs
 * @returns {Promise<number>} the exit code
 */
async function showUntilQuit (render, everyMs) {
  const { stdin, stdout } = process
  /** @type {NodeJS.Signals | 'quit' | undefined} */
  let ending
  let wake = () => {}
  const redraw = () => wake()
  /** @param {NodeJS.Signals | 'quit'} how */
  function end (how) {
    ending = how
    wake()
  }
  /** @param {Buffer} keys */
  const onKeys = (keys) => QUIT_KEYS.some((key) => keys.includes(key)) && end('quit')

  for (const signal of SIGNALS) process.on(signal, end)
  stdout.on('resize', redraw)
  // A terminal can go away without sending its signal.
  if (stdin.isTTY) stdin.on('error', () => end('SIGHUP')).setRawMode(true).on('data', onKeys)
  const timer = setInterval(redraw, everyMs)
  write(stdout, ENTER)
  try {
    while (!ending) {
      // A pseudo-terminal may have no size.
      const lines = render({ columns: stdout.columns || 80, rows: stdout.rows || 24 })
      write(stdout, HOME + lines.map((line) => ERASE_LINE + printable(line)).join('\r\n') + ERASE_BELOW)
        .then((error) => error && end('SIGHUP'))
      await new Promise((resolve) => { wake = () => resolve(null) })
    }
  } finally {
    clearInterval(timer)
    await write(stdout, LEAVE)
    if (stdin.isTTY) stdin.setRawMode(false).off('data', onKeys).pause()
    stdout.off('resize', redraw)
    for (const signal of SIGNALS) process.off(signal, end)
  }
  return ending === 'quit' ? 0 : dieOf(ending)
}

module.exports = { showUntilQuit }
