'use strict'

const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { describe, test } = require('node:test')
const { readReport } = require('../../lib/cli/recordings')
const { launch, run, tempDir } = require('../support/child')
const { cli, refused } = require('../support/cli')

const PIPE_BUF = 4096
const RUNTIME_LINE_BYTES = 16_384
const STAMP = '2026-03-01T14:05:00.123456789Z'

/** Logs long lines of its own between ours, on stdout, and ends with process.exit(). */
async function service({ loopscope, inPhase, report, burn, sleep }, { name, options }) {
  const winston = (format) => {
    const { createLogger, format: formats, transports } = require('winston')
    return createLogger({ format: format(formats), transports: [new transports.Console()] })
  }
  const logger = {
    pino: () => require('pino')(),
    bunyan: () => require('bunyan').createLogger({ name: 'app' }),
    winston: () => winston((format) => format.json()),
    'winston with only messages': () => winston((format) => format.combine(format.colorize(), format.printf(({ level, message }) => `${level}: ${message}`))),
    console: () => console,
  }[name]()
  loopscope.start({ logger, recordIntervalMs: 100, ...options })
  for (let turn = 0; turn < 4; turn++) {
    // Names that do not compress make a line of several parts.
    for (let job = 0; job < 20; job++) loopscope.job(require('node:crypto').randomBytes(90).toString('hex'), () => {})
    logger.info(`own ${'x'.repeat(20_000)}`)
    await sleep(120)
  }
  await inPhase('timers', () => loopscope.job('last', function planted() { burn(80) }))
  await sleep(1)
  process.on('exit', () => report(loopscope.metrics()))
  process.exit(0)
}

async function logOf(name, options) {
  const app = launch(service, { input: { name, options: { recordToLog: true, ...options } } })
  return { live: await app.result(), lines: app.stdout.trimEnd().split('\n') }
}

function saved(lines) {
  const file = path.join(tempDir(), 'pods.log')
  fs.writeFileSync(file, `${lines.join('\n')}\n`)
  return file
}

/** As a container runtime cuts a line: each piece, and whether it is the last. */
function pieces(line) {
  const all = line.match(new RegExp(`.{1,${RUNTIME_LINE_BYTES}}`, 'g'))
  return all.map((piece, at) => [piece, at === all.length - 1])
}

const TRANSPORTS = {
  'as written': (lines) => lines,
  "containerd's file": (lines) => lines.flatMap(pieces).map(([piece, isLast]) => `${STAMP} stdout ${isLast ? 'F' : 'P'} ${piece}`),
  "Docker's json-file": (lines) => lines.flatMap(pieces).map(([piece, isLast]) => JSON.stringify({ log: piece + (isLast ? '\n' : ''), stream: 'stdout', time: STAMP })),
  'kubectl logs --timestamps --prefix': (lines) => lines.map((line) => `[pod/sso-7f9c/app] ${pieces(line).map(([piece]) => `${STAMP} ${piece}`).join('')}`),
  'a log store, newest first': (lines) => JSON.stringify(lines.map((line) => ({ textPayload: line })).reverse(), null, 2).split('\n'),
}

describe('a log holds the whole recording, up to exit', { concurrency: 2 }, () => {
  for (const name of ['pino', 'bunyan', 'winston', 'winston with only messages', 'console']) {
    test(name, async () => {
      const { live, lines } = await logOf(name, { labels: { service: 'sso', note: 'n'.repeat(1500) } })
      const ours = lines.filter((line) => line.includes('loopscope-recording:'))
      assert.ok(ours.some((line) => /loopscope-recording:[^:]+:3:/.test(line)))
      assert.ok(ours.every((line) => Buffer.byteLength(line) < PIPE_BUF))
      assert.equal(lines.filter((line) => /own x{20000}("|$)/.test(line)).length, 4)
      for (const [transport, carry] of Object.entries(TRANSPORTS)) {
        const { figures, notes } = readReport([saved(carry(lines))])
        assert.deepEqual(notes, [], transport)
        assert.equal(figures.to, live.to, transport)
        assert.deepEqual(figures.routes.map(({ requests }) => requests), Array(81).fill(1), transport)
        assert.ok(figures.blockers.some(({ stack }) => stack.some((frame) => frame.function === 'planted')), transport)
      }
    })
  }
})

test('the logs of two pods in one file are told apart by --where, and a file beside a log adds nothing', async () => {
  const record = path.join(tempDir(), 'recording.ndjson')
  const [stable, canary] = await Promise.all([logOf('pino', { labels: { version: '1.4.0' }, record }), logOf('pino', { labels: { version: '1.5.0' } })])
  const log = saved(stable.lines.flatMap((line, at) => [line, canary.lines[at] ?? '']).concat(canary.lines.slice(stable.lines.length)))
  const { stdout } = await cli(['report', log, '--where', 'version=1.5.0', '--json'])
  assert.equal(JSON.parse(stdout).to, canary.live.to)
  assert.equal(readReport([log]).runs, 2)
  const alone = readReport([record]).figures
  for (const sources of [[log], [log, record], [record, log]]) {
    const { figures } = readReport(sources, { where: [['version', '1.4.0']] })
    assert.deepEqual([figures.lag, figures.hotspots], [alone.lag, alone.hotspots])
  }
  refused(await cli(['report', log, '--where', 'version=2']), /no recording has version=2; found version=1.4.0, version=1.5.0\n/)
})

test('a log with only summaries says what is missing', async () => {
  const { lines } = await logOf('pino', { recordToLog: false, logIntervalMs: 100 })
  const log = saved(TRANSPORTS['kubectl logs --timestamps --prefix'](lines))
  refused(await cli(['report', log]), /pods.log: this log has only loopscope's summaries.*recordToLog: true/)
  assert.match((await cli(['top', log])).stdout, /This log has only loopscope's summaries/)
})

test('a long block leaves few lines waiting and loses no time, and switching it off ends the recording', async () => {
  const { messages, afterBlock } = await run(async ({ loopscope, inPhase, spin, sleep }) => {
    const messages = []
    loopscope.start({ logger: ({ event, message }) => event === 'loopscope.recording' && messages.push(message), recordToLog: true })
    const before = await inPhase('timers', () => spin(2000) && messages.length)
    await sleep(1)
    const afterBlock = new Set(messages.slice(before).map((message) => message.split(':')[1])).size
    await sleep(200)
    loopscope.start({ recordToLog: false })
    await sleep(500)
    loopscope.job('unrecorded', () => {})
    loopscope.stop()
    return { messages, afterBlock }
  }, { options: { recordIntervalMs: 100, hangAfterMs: 200, hangOutput: null } })
  assert.ok(afterBlock <= 6, `${afterBlock} lines`)
  const { figures, notes } = readReport([saved(messages)])
  assert.ok(figures.lag.maxMs >= 2000)
  assert.ok(Math.abs(figures.elapsedMs - (figures.to - figures.from)) < 5)
  assert.deepEqual([figures.routes, notes], [[], []])
})

test('a hang that ends in kill -9 is in the log, and one that is survived counts once', async () => {
  const app = launch(async ({ loopscope, inPhase, spin, sleep }) => {
    loopscope.start({ logger: console, recordToLog: true, hangAfterMs: 1000 })
    await inPhase('timers', () => spin(2000))
    await sleep(1000)
    console.error('for good')
    setImmediate(function spinForEver() { for (;;); })
  })
  await app.until(() => /for good[^]*loopscope-recording:[^:]+:(\d+):\1:.*\n/.test(app.stderr))
  app.child.kill('SIGKILL')
  await app.ended
  const { hangs, notes } = readReport([saved([app.stdout, app.stderr])])
  assert.deepEqual([hangs.map(({ ended }) => ended).sort(), notes], [[false, true], []])
  assert.equal(hangs.find(({ ended }) => !ended).stack[0].function, 'spinForEver')
})

test('a logger whose stream was ended at shutdown gets nothing more, and the process lives', async () => {
  const app = launch(async ({ loopscope, sleep }) => {
    const [pino, file] = [require('pino'), require('node:fs').createWriteStream('bunyan.log')]
    const transport = pino.transport({ target: 'pino/file', options: { destination: 'pino.log' } })
    await require('node:events').once(transport, 'ready')
    const loggers = [pino(transport).child({}), pino(pino.multistream([transport])), require('bunyan').createLogger({ name: 'app', stream: file })]
    for (const stream of [transport, file]) stream.end()
    for (const logger of loggers) {
      loopscope.start({ logger, recordToLog: true, recordIntervalMs: 100 })
      await sleep(1)
      loopscope.stop()
    }
  })
  await app.result()
  assert.equal(app.stderr, '')
})

test('it needs a logger', async () => {
  const messages = await run(({ loopscope }) => [true, 'yes'].map((recordToLog) => {
    try {
      return loopscope.start({ recordToLog })
    } catch (error) {
      return error.message
    }
  }))
  assert.deepEqual(messages, ['loopscope: recordToLog needs a logger', "loopscope: recordToLog must be true or false, not 'yes'"])
})
