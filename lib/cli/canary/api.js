'use strict'

// Prometheus's HTTP API: https://prometheus.io/docs/prometheus/latest/querying/api/

const TOKEN_VARIABLE = 'LOOPSCOPE_PROMETHEUS_TOKEN'
const TIMEOUT_MS = 60_000
const MOST_QUOTED = 300

/**
 * Instants and lengths of time are in seconds here, as in the API.
 * @typedef {Record<string, string>} Labels
 * @typedef {{ metric: Labels, value: [at: number, value: string] }} Sample
 * @typedef {{ metric: Labels, values: [at: number, value: string][] }} Series
 * @typedef {{ start: number, end: number, step: number }} Grid
 * @typedef {ReturnType<typeof connect>} Api
 */

/** @param {NodeJS.ProcessEnv} env */
function tokenOf (env) {
  const token = env[TOKEN_VARIABLE]?.trim().replace(/^Bearer\s+/i, '') ?? ''
  // fetch would quote a header that it refuses.
  if (/[^!-~]/.test(token)) throw new Error(`${TOKEN_VARIABLE} has a space, a line break or another character that a token cannot have`)
  return token
}

/** @param {string} text */
function parsed (text) {
  try {
    return JSON.parse(text)
  } catch {
    return null
  }
}

/** @param {any} error */
function whyNoAnswer (error) {
  if (error.name === 'TimeoutError') return `none came in ${TIMEOUT_MS / 1000} s`
  return error.cause?.message || error.cause?.code || error.message
}

/**
 * @param {URL} base where the server's pages begin, which a proxy may have put under a path
 * @param {NodeJS.ProcessEnv} env
 */
function connect (base, env) {
  const token = tokenOf(env)
  const root = base.pathname.replace(/(\/api\/v1)?\/*$/, '')
  const headers = new Headers(token ? { authorization: `Bearer ${token}` } : {})

  /**
   * A proxy's refusal may repeat the request's headers.
   * @type {(what: string, quoted: string) => Error}
   */
  function failure (what, quoted) {
    const safe = token ? quoted.replaceAll(token, '[token]') : quoted
    return new Error(`Prometheus at ${base.origin}${root} ${what}: ${safe.slice(0, MOST_QUOTED)}`)
  }

  /** @type {(status: number, answer: any) => Error} */
  function refusal (status, answer) {
    if (status === 401 || status === 403) {
      return failure(`denied access (HTTP ${status})`, token ? `check the token in ${TOKEN_VARIABLE}` : `put a bearer token in ${TOKEN_VARIABLE}`)
    }
    if (answer?.status === 'error') return failure(`refused a query (HTTP ${status})`, String(answer.error))
    if (status >= 300 && status < 400) return failure(`redirects (HTTP ${status})`, 'give the URL that it redirects to, or a token if that is a login page')
    return failure(`gave no query result (HTTP ${status})`, status >= 500 ? 'it is not ready, or a proxy cannot reach it' : 'check the URL and its path')
  }

  /** @type {(endpoint: string, resultType: string, parameters: Record<string, string | number>) => Promise<any[]>} */
  async function ask (endpoint, resultType, parameters) {
    const url = Object.assign(new URL(base), { pathname: `${root}/api/v1/${endpoint}` })
    const body = new URLSearchParams(Object.entries(parameters).map(([name, value]) => [name, String(value)]))
    const { status, answer } = await fetch(url, { method: 'POST', headers, body, redirect: 'manual', signal: AbortSignal.timeout(TIMEOUT_MS) })
      .then(async (response) => ({ status: response.status, answer: parsed(await response.text()) }))
      .catch((error) => { throw failure('gave no whole answer', whyNoAnswer(error)) })
    if (status !== 200 || answer?.status !== 'success' || answer.data?.resultType !== resultType || !Array.isArray(answer.data.result)) {
      throw refusal(status, answer)
    }
    // A store that did not answer is only a warning. VictoriaMetrics has a field of its own for that.
    if (answer.warnings?.length > 0 || answer.isPartial) throw failure('gave a partial answer', String(answer.warnings ?? 'a part of its storage is down'))
    return answer.data.result
  }

  return {
    /** @type {(query: string, time: number) => Promise<Sample[]>} */
    at: (query, time) => ask('query', 'vector', { query, time }),
    /** @type {(query: string, grid: Grid) => Promise<Series[]>} */
    over: (query, grid) => ask('query_range', 'matrix', { query, ...grid }),
  }
}

module.exports = { TOKEN_VARIABLE, connect }
