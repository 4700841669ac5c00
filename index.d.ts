/// <reference types="node" />

// Durations are milliseconds and their names end in `Ms`; instants are epoch milliseconds. Results
// are plain JSON data. An empty distribution is all zeros; what cannot be measured is `null`.

/** Everything since monitoring began, or at least the last `windowMs` (1 s to 15 min). It resets nothing. */
export function metrics(options?: { windowMs?: number }): Metrics

/** Each call of the reader's `metrics()` covers the span since its previous one, or since it was made. */
export function reader(): { metrics(): Metrics }

/** For tests: runs `work` in a fresh iteration, and gives the figures for just that time. */
export function measure<T>(work: () => T | Promise<T>): Promise<{ result: T, metrics: Metrics }>

/**
 * Where the loop's time went, by stack: since monitoring began, or in at least the last `windowMs` (1 s to 15 min).
 * Another thread builds it. Where `hotspots` is `null`, the buffer has no bytes and a warning says why.
 */
export function profile(options?: { windowMs?: number, format?: ProfileFormat }): Promise<Buffer>

/**
 * The recent past as a recording, though none was being written: at least the last `windowMs` (from 1 s), and by
 * default all that is kept, which is up to 15 minutes. Another thread builds it. If loopscope is off, it has no bytes.
 */
export function dump(options?: { windowMs?: number }): Promise<Buffer>

/** `'pprof'`, the default, is gzipped, and labels its samples with `phase`, `route` and a stall's `cause`. */
export type ProfileFormat = 'pprof' | 'cpuprofile' | 'folded'

/**
 * Starts a stopped monitor, or reconfigures a running one. Options left out keep their value, and data is kept.
 * @throws {TypeError | RangeError} For an unknown or invalid option, which it names. Nothing is changed then.
 */
export function start(options?: Options): void

/** Removes every hook and flushes. `metrics()` then gives the final figures. */
export function stop(): void

/**
 * Counts `work` as a request of this route, until it returns or its promise settles: for jobs and queue consumers.
 * It is always counted on its own, also inside an HTTP request.
 */
export function job<T>(name: string, work: () => T): T

/** Names the route of the open HTTP request that it is called in. Outside one, it is the same as `job`. */
export function withRoute<T>(name: string, work: () => T): T

/** Stalls that come close together are rate-limited. `withheld` counts those left out since the previous call. */
export function on(event: 'stall', listener: (stall: Stall & { withheld: number }) => void): void
export function on(event: 'alert', listener: (alert: Alert) => void): void
export function off(event: 'stall', listener: (stall: Stall & { withheld: number }) => void): void
export function off(event: 'alert', listener: (alert: Alert) => void): void

export interface Options {
  /** pino, winston, bunyan, console or a function. Default `null`. */
  logger?: Logger | ((record: LogRecord) => void) | null
  /** Default 60,000. */
  logIntervalMs?: number
  /** Added to log records and recordings: service, version and so on. */
  labels?: Record<string, string>
  /** Under load `'auto'`, the default, times a random share of tasks, and `'full'` all. `'phases'` installs no V8 hooks. */
  detail?: 'auto' | 'full' | 'phases'
  /** `'async-hooks'` also follows callbacks and timers before Node 24, at a price. Default `true`. */
  routes?: boolean | 'async-hooks'
  /** An iteration that is busy this long is a stall. Default 50. */
  stallThresholdMs?: number
  /** A drain that reaches either is large. Defaults 1000 and 10. */
  largeDrain?: { microtasks?: number, durationMs?: number }
  /** A loop that has been blocked this long is reported while it still is, and so is an unanswered request. Default 5000. */
  hangAfterMs?: number
  /** A file descriptor or a path for hang lines. Default 2. */
  hangOutput?: number | string | null
  /** Replaces the default rules; `[]` for none. */
  alerts?: AlertRule[]
  /** Recordings, or directories of them, that relative rules refer to. They are read during `start`. */
  baseline?: string | string[]
  /** A file, or a directory that gets one file for each process and thread. Default `LOOPSCOPE_RECORD`, or `null`. */
  record?: string | null
  /** Sends a recording through `logger`, at level `info`. `loopscope report` reads such a log. Default `false`. */
  recordToLog?: boolean
  /** At least 100. Default 10,000. */
  recordIntervalMs?: number
}

export interface Logger {
  info(...args: any[]): unknown
  warn(...args: any[]): unknown
}

export interface LogRecord {
  event: 'loopscope.metrics' | 'loopscope.stall' | 'loopscope.alert' | 'loopscope.status' | 'loopscope.hang' | 'loopscope.unanswered'
    | 'loopscope.recording' | 'loopscope.memory' | 'loopscope.waiting'
  pid: number
  threadId: number
  /** Only a function logger gets these two in the record. */
  level?: 'info' | 'warn'
  message?: string
  /** Labels whose names the record or the logger uses itself. */
  labels?: Record<string, string>
  /** The other labels, and the event's own fields. */
  [field: string]: unknown
}

export type Phase = 'timers' | 'pending' | 'idlePrepare' | 'poll' | 'check' | 'close'

/** Percentiles are within 1%. */
export interface Summary {
  meanMs: number
  p50Ms: number
  p90Ms: number
  p99Ms: number
  p999Ms: number
  maxMs: number
}

export interface Distribution extends Summary {
  count: number
  totalMs: number
}

export interface Metrics {
  status: 'running' | 'stopped' | 'degraded' | 'unsupported'
  /** Why the status is degraded or unsupported, and what to do. */
  reason: string | null
  from: number
  to: number
  /** The six phases and the wait add up to this. Time while stopped is left out. */
  elapsedMs: number
  /** From load to the loop's first iteration. It is in no other figure, and the same in every span. */
  startupMs: number
  iterations: number
  /** HTTP server requests begun. */
  requests: number
  /** Asleep in poll. */
  waitMs: number
  /** The busy share of elapsed time, from 0 to 1. */
  utilization: number
  /** The loop thread's CPU time. */
  cpuMs: number | null
  /** Busy and ready to run, but given no CPU: neighbours, a quota, the hypervisor. */
  starvedMs: number | null
  /** How long an event that arrives at a random instant waits until the loop next polls. Weighted by time. */
  lag: Summary
  /** Per iteration: everything but the wait. */
  busy: Distribution
  /** Per iteration; poll is without its wait. */
  phases: Record<Phase, Distribution & { tasks: number | null }>
  /** Busy time in which each task and drain was timed. */
  timedMs: number | null
  /** Its share of all busy time. Below 1, the distributions of tasks, drains and nextTick are estimates. */
  coverage: number | null
  /** Each entry from the loop into JavaScript, with the drains that follow it. */
  tasks: Distribution | null
  microtasks: {
    /** Non-empty drains only. */
    drains: Distribution
    executed: number | null
    perDrain: { p50: number, p99: number, max: number } | null
    largeDrains: number
    /** Large drains made of many microtasks, not of one long one. */
    storms: number | null
  } | null
  /** A task's time in the nextTick queue, except between two timers or two immediates of one list. */
  nextTick: Distribution | null
  /** `incremental` is the pause that starts marking. The steps that follow it count as the time of the code around them. */
  gc: Record<'minor' | 'major' | 'incremental' | 'weakcb', Distribution> | null
  /** At the span's end, with the heap as of a recent collection. A merge of threads gives the one nearest its limit. */
  memory: {
    heapUsedBytes: number
    /** After the latest full collection. It, the growth and the pressure are `null` before the first. */
    heapLiveBytes: number | null
    /** V8's `heap_size_limit`, which includes the young generation. */
    heapLimitBytes: number
    /** `--max-old-space-size`, or its default: the process dies when `heapLiveBytes` gets there. */
    heapLiveLimitBytes: number
    /** The pace at which `heapLiveBytes` climbs steadily, or 0. */
    heapGrowthBytesPerSecond: number | null
    /** `heapLiveBytes` over its limit, or 1 while it is on course to get there. Above 0.8, the heap is nearly full. */
    heapPressure: number | null
    /** Buffers, and other memory outside the heap that objects hold. */
    externalBytes: number
    /** Of the whole process. `null` without `/proc`. */
    rssBytes: number | null
  } | null
  /** `recent` holds the last 32, oldest first, and `longest` the 10 longest, longest first. */
  stalls: { count: number, totalMs: number, recent: Stall[], longest: Stall[] }
  /** The worst 20, by `totalMs`. If there are more, the five heaviest have a place, and then those that are `recurring`. */
  blockers: Blocker[]
  /** Where task time goes, however short the tasks: the heaviest 20. */
  hotspots: Hotspot[] | null
  /** By `loopMs`. */
  routes: Route[] | null
  /** The sum of each route's `unanswered`, at the span's end. */
  unanswered: number | null
  /** Task time that belongs to no request, or whose request is unknown. */
  unroutedMs: number | null
  /** libuv's pool, which the whole process shares. `null` until the process has one. Estimated from samples. */
  threadPool: {
    size: number
    /** The share of its threads' time spent in jobs, from 0 to 1. */
    utilization: number
    /** How long a job queued at a random instant waits for a thread. Weighted by time. */
    wait: Summary
    /** Likewise for `dns.lookup`, which may use only half of the threads. */
    lookupWait: Summary
  } | null
  /** Samples that missed the histograms because the side thread fell behind. Counts and totals include them. */
  dropped: number
}

/** An iteration that was busy for `stallThresholdMs` or more. */
export interface Stall {
  startedAt: number
  durationMs: number
  /** Where most of it went; `null` if monitoring began inside it. */
  phase: Phase | null
  /**
   * What to change. One long function is `callback`, whichever queue ran it; `microtasks` and `nextTick` are many
   * entries with no turn of the loop between them. `backlog` is many short callbacks. `suspended` means that the
   * whole process was frozen, and `starved` that the thread was given no CPU.
   */
  cause: 'callback' | 'microtasks' | 'nextTick' | 'gc' | 'backlog' | 'suspended' | 'starved' | null
  /** This thread's CPU time. Far below `durationMs` means waiting or throttled. */
  cpuMs: number | null
  starvedMs: number | null
  /** Pauses, and time in which the collector's threads had the CPU. */
  gcMs: number | null
  /** `memory.heapPressure` at the time. From 2/3, a `gc` stall has no stack or route, since the last to allocate is not to blame. */
  heapPressure: number | null
  microtasks: number | null
  route: string | null
  /** The request's `x-request-id`. */
  requestId: string | null
  /** That of the active OpenTelemetry span, or else of the request's `traceparent`. */
  traceId: string | null
  /** Innermost first. The function to blame is the first outside Node itself, or else the first. */
  stack: Frame[] | null
  /** The stack was taken only after an uninterruptible native call returned. Never with the sampler. */
  stackIsLate: boolean
}

/** Lines and columns are 1-based, as in Error stacks. */
export interface Frame {
  function: string
  file: string
  line: number
  column: number
}

/** A function that holds the loop in long tasks. Its figures are estimated from samples. */
export interface Blocker extends Frame {
  count: number
  totalMs: number
  maxMs: number
  /** It blocks throughout the span: three times or more, with the first and the last at least half of the span apart. */
  recurring: boolean
  phase: Phase
  /** The nearest frame of the application's own code: outside `node_modules` and Node. It may be the blocker itself. */
  caller: Frame | null
  /** Where most of its time came from. */
  route: string | null
  stack: Frame[]
}

/** A function of the application's own code, with the time of what it calls in libraries and in Node. Estimated from samples. */
export interface Hotspot extends Frame {
  totalMs: number
  /** Where most of its time came from. */
  route: string | null
  /** From the function that it mostly calls, if any, outwards. */
  stack: Frame[]
}

export interface Route {
  /** `'POST /users/:id'`: the router's pattern, never a raw URL. */
  route: string
  /** Those that have ended. */
  requests: number
  /** Such as `{ 200: 9120, 401: 38, none: 2 }`. An uncommon code counts with its class, as `'4xx'`. A job has none. */
  statuses: Record<string, number>
  /** Status 500 and above, `none` (closed before any status was sent), and jobs that threw or rejected. */
  errors: number
  /** The client left after the status and before the end. */
  abandoned: number
  /** At the span's end, or at `stop()`. */
  open: number
  oldestOpenMs: number | null
  /** Those of `open` that have waited for a status for `hangAfterMs`, and far longer than this route's answers take. */
  unanswered: number
  oldestUnanswered: TimedRequest | null
  /** From a request's start to the end of its response. */
  duration: Distribution
  /** Of those that ended in the span. */
  slowest: TimedRequest | null
  /** Its time on the loop, estimated from samples. */
  loopMs: number | null
}

/** One request, with how long it took or has been open. Its ids are those that a stall would have. */
export interface TimedRequest {
  durationMs: number
  requestId: string | null
  traceId: string | null
}

export interface AlertRule {
  name: string
  /**
   * The path of a number in `Metrics`, such as `'lag.p99Ms'`; with `route`, in that `Route`, such as `'duration.p99Ms'`
   * or `'statuses.401'`. `'statusShare.401'` is that count over `requests`. Here a class, as `4xx`, includes its codes.
   */
  metric: string
  /** A route's name as `metrics().routes` has it, such as `'POST /login'`. */
  route?: string
  /** A limit, or a multiple of the baseline's value. */
  above: number | { baseline: number }
  /** From 1 s to 15 min. Default 60,000. */
  windowMs?: number
  /** How long the limit must be exceeded before the rule fires. Default 0. */
  forMs?: number
}

export interface Alert {
  name: string
  metric: string
  /** Only if the rule has one. */
  route?: string
  state: 'firing' | 'resolved'
  value: number
  limit: number
  at: number
  /** Only when firing: what dominated the rule's window. For the metric `unanswered`, only the `route` with the most, and for `memory` nothing. */
  evidence?: { phase: Phase | null, cause: Stall['cause'], blocker: Blocker | null, route?: string }
}
