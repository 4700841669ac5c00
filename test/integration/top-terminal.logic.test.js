'use strict'

// `top` in a real pseudo-terminal, which util-linux's `script` provides.

const assert = require('node:assert/strict')
const { spawn } = require('node:child_process')
const { once } = require('node:events')
const { test } = require('node:test')
const { cleanEnv, launch, tempDir } = require('../support/child')
const { BIN } = require('../support/cli')
const { needs } = require('../support/other-programs')

test('it draws a process that starts later, quits on q, and sets the terminal back', { ...needs('script'), timeout: 30_000 }, async (t) => {
  const record = `${tempDir()}/`
  const env = { ...cleanEnv(), TERM: 'xterm', SHELL: '/bin/sh', NODE: process.execPath, BIN, RECORD: record }
  const terminal = spawn('script', ['-qec', '"$NODE" "$BIN" top "$RECORD" && stty -a', '/dev/null'], { env })
  t.after(() => terminal.kill('SIGKILL'))
  let shown = ''
  terminal.stdout.setEncoding('utf8').on('data', (text) => (shown += text))
  const until = async (text) => {
    while (!shown.includes(text)) await once(terminal.stdout, 'data')
  }
  await until('Nothing has been recorded')
  const app = launch(() => 1, { options: { record } })
  await until(`${app.child.pid}  main`)
  terminal.stdin.write('q')
  assert.deepEqual(await once(terminal, 'close'), [0, null])
  const [, afterwards] = shown.split('\x1b[?7h\x1b[?25h\x1b[?1049l')
  assert.match(afterwards, /\sicanon\s[^]*\secho\s/)
})
