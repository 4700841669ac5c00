'use strict'

const { parseArgs } = require('node:util')
const { TOKEN_VARIABLE } = require('./canary/api')
const { parseDuration } = require('./duration')
const { profileTarget } = require('./profile')
const { parseTime } = require('./time')

/**
 * @typedef {{ json?: boolean, html?: string }} Formats
 * @typedef {{ metric: string, value: number, route?: string }} Limit
 * @typedef {{ warmupMs?: number, limits: Limit[] }} Criteria without `warmupMs`, the end of warm-up is found
 * @typedef {{ name: 'run', record?: string, program: string[] }} Run
 * @typedef {{ bounds: import('./time').Bounds, profile?: import('./profile').ProfileTarget }} ReportSettings
 * @typedef {[name: string, value: string]} Label
 * @typedef {{ name: 'report', paths: string[], where: Label[] } & ReportSettings & Formats} Report
 * @typedef {{ name: 'top', paths: string[], where: Label[], once?: boolean }} Top
 * @typedef {{ name: 'compare', before: string[], after: string[] } & Criteria & Formats} Compare
 * @typedef {{ before: string, after: string, load: string }} Scripts for the shell
 * @typedef {{ ready?: string, readyTimeoutMs: number, budgetMs: number, record?: string }} AbSettings
 * @typedef {{ name: 'ab' } & Scripts & AbSettings & Criteria & Formats} Ab
 * @typedef {{ sides: Label[], where: Label[], bounds: import('./time').Bounds, paths: string[], prometheus?: URL }} CanarySettings
 * @typedef {{ name: 'canary' } & CanarySettings & Criteria & Formats} Canary
 * @typedef {Run | Report | Top | Compare | Ab | Canary | { name: 'help' } | { name: 'version' }} Command
 */

const DEFAULT_BUDGET = '10m'
const DEFAULT_READY_TIMEOUT = '60s'

const HELP = `Usage:
  loopscope run [--record PATH] -- COMMAND...
      Watch a Node program with no change to its code, and report on stderr when it ends.
  loopscope report PATH|URL... [--where LABEL=VALUE]... [--since TIME] [--until TIME] [--json] [--html FILE] [--profile FILE]
      Merge recordings, and print lag, phases, tasks, drains, GC, stalls and blockers.
  loopscope top PATH|URL... [--where LABEL=VALUE]... [--once]
      Follow live recordings: each thread, then routes, hotspots and stalls. q quits; --once prints one screen.
  loopscope compare --before PATH... --after PATH... [--warmup DURATION] [--limit METRIC=VALUE]... [--json] [--html FILE]
      Say whether a change made the event loop worse, and where.
  loopscope ab --before COMMAND --after COMMAND --load COMMAND [--ready URL] [--budget DURATION] [options of compare]
      Start the old and the new code in turns, run the load against each, and compare them.
  loopscope canary --stable LABEL=VALUE --canary LABEL=VALUE (--prometheus URL | PATH|URL...) [options of compare]
      Compare two versions that run side by side. It also takes --where, --since and --until.

A PATH is a recording, a log written with recordToLog, or a directory of them. A URL is that of loopscope/http.
A DURATION is like 500ms, 15s, 2m or 1h.
A TIME is like 2026-03-01T14:05, 14:05 or 15m (ago). It is UTC unless it has an offset, as in 14:05+01:00.

Options:
  --record PATH          Keep the recording: in a file, or in a directory if PATH is one or ends in "/"
  --where LABEL=VALUE    Read only the processes with this label, or with host=NAME. A label given twice means either value
  --since, --until TIME  Report only the intervals that overlap this range
  --warmup DURATION      Leave out this much of the start of each run, instead of finding where warm-up ends
  --limit METRIC=VALUE   Call it a regression if the new code is over this budget, as in lag.p99Ms=50,
                         or for one route 'POST /login:duration.p99Ms=200'
  --json                 Print JSON instead of text
  --html FILE            Also write a page with charts, which works offline
  --profile FILE         Also write the stacks, by FILE's ending: .pb.gz (pprof), .cpuprofile or .folded
  -h, --help             Print this
  -v, --version          Print the version

Options of ab:
  --load COMMAND             Sends the load and ends. $LOOPSCOPE_PORT holds the port that the side listens on
  --ready URL                Start the load when this answers, instead of when the side listens on a port
  --ready-timeout DURATION   How long a side may take to get ready (${DEFAULT_READY_TIMEOUT})
  --budget DURATION          Begin no round that would end later than this (${DEFAULT_BUDGET})
  --record DIRECTORY         Keep the recordings and logs here, instead of in a temporary directory

Options of canary:
  --prometheus URL           Ask this server, by default for its last 30m. A bearer token goes in $${TOKEN_VARIABLE}

Exit codes:
  run       the program's own
  compare   0 improved or unchanged, 1 regressed, 2 inconclusive
  ab        as compare
  canary    as compare
  all       2 for bad usage, unusable input or any other failure`.split('\n')

class UsageError extends Error {}

const TEXT = /** @type {const} */ ({ type: 'string' })
const FORMATS = /** @type {const} */ ({ json: { type: 'boolean' }, html: TEXT })
const WHERE = /** @type {const} */ ({ where: { type: 'string', multiple: true } })
const CRITERIA = /** @type {const} */ ({ warmup: TEXT, limit: { type: 'string', multiple: true } })

/**
 * @template {NonNullable<import('node:util').ParseArgsConfig['options']>} Options
 * @param {string[]} args
 * @param {Options} options
 */
function parse (args, options) {
  try {
    const parsed = parseArgs({ args, options, allowPositionals: true, tokens: true })
    // An unset shell variable must not pass for a missing option.
    if (args.includes('') || Object.values(parsed.values).includes('')) throw new Error('an argument is empty')
    return parsed
  } catch (cause) {
    throw new UsageError(/** @type {Error} */ (cause).message.split(/\.\s/)[0], { cause })
  }
}

/** @type {(args: string[]) => [string[], string[]]} */
function splitAtDashes (args) {
  const at = args.indexOf('--')
  return at < 0 ? [args, []] : [args.slice(0, at), args.slice(at + 1)]
}

/** @type {(flag: string, text: string) => number} */
function durationOf (flag, text) {
  const ms = parseDuration(text)
  if (ms === null) throw new UsageError(`--${flag} needs a duration with its unit, such as 500ms, 15s or 2m; got ${text}`)
  return ms
}

/** @type {(text: string) => Limit} */
function parseLimit (text) {
  // A route can hold colons, and a metric cannot.
  const [, route, metric, value] = /^(?:(.+):)?([^:]+)=(\d+(?:\.\d+)?)$/.exec(text) ?? []
  if (!metric || !Number.isFinite(Number(value))) {
    throw new UsageError(`--limit needs a metric and a plain number, as in lag.p99Ms=50; got ${text}`)
  }
  if (!route) return { metric, value: Number(value) }
  return { metric: metric.replace(/^(?!route\.)/, 'route.'), value: Number(value), route }
}

/** @type {(values: { warmup?: string, limit?: string[] }) => Criteria} */
function parseCriteria ({ warmup, limit = [] }) {
  return { warmupMs: warmup === undefined ? undefined : durationOf('warmup', warmup), limits: limit.map(parseLimit) }
}

/** @type {(args: string[]) => Run} */
function parseRun (args) {
  const [own, program] = splitAtDashes(args)
  const misplaced = new UsageError('run needs a command after --, as in: loopscope run -- node app.js')
  if (!program[0]) throw misplaced
  const { values, positionals } = parse(own, { record: TEXT })
  if (positionals.length > 0) throw misplaced
  return { name: 'run', ...values, program }
}

/** @type {(values: { since?: string, until?: string }) => import('./time').Bounds} */
function parseBounds (values) {
  const now = Date.now()
  const [since, until] = /** @type {const} */ (['since', 'until']).map((flag) => {
    const text = values[flag]
    const bound = text === undefined ? undefined : parseTime(text, now)
    if (bound === null) throw new UsageError(`--${flag} needs a time such as 2026-03-01T14:05, 14:05 or 15m; got ${text}`)
    return bound
  })
  if (since && until && 'at' in since && 'at' in until && since.at >= until.at) {
    throw new UsageError(`--since ${values.since} is not before --until ${values.until}`)
  }
  return { since, until }
}

/** @type {(flag: string, text: string) => Label} */
function parseLabel (flag, text) {
  const [, name, value] = /^([^=]+)=(.+)$/s.exec(text) ?? []
  if (!name) throw new UsageError(`--${flag} needs a label and its value, as in version=1.4.0; got ${text}`)
  return [name, value]
}

/** @type {(values: { where?: string[] }) => Label[]} */
const parseWhere = ({ where = [] }) => where.map((text) => parseLabel('where', text))

/** @type {(args: string[]) => Report} */
function parseReport (args) {
  const { values, positionals } = parse(args, { ...FORMATS, ...WHERE, since: TEXT, until: TEXT, profile: TEXT })
  if (positionals.length === 0) throw new UsageError('report needs the path of a recording, or of a directory of them, or a URL')
  const profile = values.profile === undefined ? undefined : profileTarget(values.profile)
  if (profile === null) throw new UsageError(`--profile needs a file that ends in .pb.gz, .cpuprofile or .folded; got ${values.profile}`)
  return { name: 'report', json: values.json, html: values.html, paths: positionals, where: parseWhere(values), bounds: parseBounds(values), profile }
}

/** @type {(args: string[]) => Top} */
function parseTop (args) {
  const { values, positionals } = parse(args, { ...WHERE, once: { type: 'boolean' } })
  if (positionals.length === 0) throw new UsageError('top needs the path of a recording, or of a directory of them, or a URL')
  return { name: 'top', once: values.once, paths: positionals, where: parseWhere(values) }
}

/**
 * A path belongs to the nearest --before or --after on its left, so that a shell glob can follow either.
 * @type {(args: string[]) => Compare}
 */
function parseCompare (args) {
  const { values, tokens } = parse(args, { ...FORMATS, ...CRITERIA, before: TEXT, after: TEXT })
  /** @type {Pick<Compare, 'before' | 'after'>} */
  const sides = { before: [], after: [] }
  /** @type {string[] | undefined} */
  let side
  for (const token of tokens) {
    if (token.kind === 'option' && (token.name === 'before' || token.name === 'after')) {
      side = sides[token.name]
      side.push(String(token.value))
    } else if (token.kind === 'positional') {
      if (!side) throw new UsageError(`${token.value} follows neither --before nor --after`)
      side.push(token.value)
    }
  }
  for (const [name, paths] of Object.entries(sides)) {
    if (paths.length === 0) throw new UsageError(`compare needs --${name} with the path of a recording`)
  }
  return { name: 'compare', json: values.json, html: values.html, ...parseCriteria(values), ...sides }
}

/** @type {(flag: string, text: string) => number} */
function timeLimitOf (flag, text) {
  const ms = durationOf(flag, text)
  if (ms === 0) throw new UsageError(`--${flag} must be more than 0`)
  return ms
}

/** @type {(text: string) => string} */
function parseReadyUrl (text) {
  if (/^https?:\/\//.test(text) && URL.canParse(text)) return text
  throw new UsageError(`--ready needs a URL, such as http://127.0.0.1:3000/health; got ${text}`)
}

/** @type {(args: string[]) => Ab} */
function parseAb (args) {
  const own = { before: TEXT, after: TEXT, load: TEXT, ready: TEXT, 'ready-timeout': TEXT, budget: TEXT, record: TEXT }
  const { values, positionals } = parse(args, { ...FORMATS, ...CRITERIA, ...own })
  if (positionals.length > 0) {
    throw new UsageError(`${positionals[0]} belongs to no option; put each command in quotes, as in --before "node old.js"`)
  }
  /** @param {keyof Scripts} flag */
  function script (flag) {
    const text = values[flag]
    if (!text) throw new UsageError(`ab needs --${flag} with a command`)
    return text
  }
  return {
    name: 'ab',
    before: script('before'),
    after: script('after'),
    load: script('load'),
    ready: values.ready && parseReadyUrl(values.ready),
    readyTimeoutMs: timeLimitOf('ready-timeout', values['ready-timeout'] ?? DEFAULT_READY_TIMEOUT),
    budgetMs: timeLimitOf('budget', values.budget ?? DEFAULT_BUDGET),
    record: values.record,
    json: values.json,
    html: values.html,
    ...parseCriteria(values),
  }
}

/**
 * It is not quoted, since it may hold a password.
 * @type {(text: string) => URL}
 */
function parsePrometheusUrl (text) {
  const url = /^https?:\/\//.test(text) && URL.canParse(text) && new URL(text)
  if (!url) throw new UsageError('--prometheus needs a URL, such as http://prometheus:9090')
  if (url.username || url.password) throw new UsageError(`--prometheus takes no user or password; put a bearer token in ${TOKEN_VARIABLE}`)
  return url
}

/** @type {(args: string[]) => Canary} */
function parseCanary (args) {
  const own = { stable: TEXT, canary: TEXT, prometheus: TEXT, since: TEXT, until: TEXT }
  const { values, positionals: paths } = parse(args, { ...FORMATS, ...CRITERIA, ...WHERE, ...own })
  const sides = /** @type {const} */ (['stable', 'canary']).map((flag) => {
    const text = values[flag]
    if (!text) throw new UsageError(`canary needs --${flag} with a label and its value, as in version=1.4.0`)
    return parseLabel(flag, text)
  })
  const [[label, stable], [sameLabel, canary]] = sides
  const where = parseWhere(values)
  // Or a process could be on both sides.
  if (label !== sameLabel || stable === canary) throw new UsageError('--stable and --canary need two values of one label')
  if (where.some(([name]) => name === label)) throw new UsageError(`--where cannot have ${label}, which tells the sides apart`)
  if (Boolean(values.prometheus) === paths.length > 0) throw new UsageError('canary needs either --prometheus URL or recordings')
  const prometheus = values.prometheus ? parsePrometheusUrl(values.prometheus) : undefined
  return { name: 'canary', json: values.json, html: values.html, sides, where, bounds: parseBounds(values), paths, prometheus, ...parseCriteria(values) }
}

/** @type {(args: string[]) => Command} */
function parseCommand (args) {
  const [name, ...rest] = args
  const [own] = splitAtDashes(args)
  if (name === 'help' || own.includes('--help') || own.includes('-h')) return { name: 'help' }
  if (name === '--version' || name === '-v') return { name: 'version' }
  if (name === 'run') return parseRun(rest)
  if (name === 'report') return parseReport(rest)
  if (name === 'top') return parseTop(rest)
  if (name === 'compare') return parseCompare(rest)
  if (name === 'ab') return parseAb(rest)
  if (name === 'canary') return parseCanary(rest)
  throw new UsageError(`${name ? `${name} is not a command` : 'a command is missing'}; use run, report, top, compare, ab or canary`)
}

module.exports = { HELP, UsageError, parseCommand }
