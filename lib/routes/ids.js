'use strict'

// The ids by which a request is found in other systems' logs and traces.

const MOST_REQUEST_ID_CHARS = 128
const TRACE_ID = /^(?!0{32})[0-9a-f]{32}$/
const TRACEPARENT = /^(?!ff)[0-9a-f]{2}-([0-9a-f]{32})-[0-9a-f]{16}-([0-9a-f]{2})(?:-|$)/
const SAMPLED = 1

/** Every copy of @opentelemetry/api 1.x meets the others under these keys. */
const OTEL_API = Symbol.for('opentelemetry.js.api.1')
const OTEL_SPAN = Symbol.for('OpenTelemetry Context Key SPAN')

/** @typedef {{ spanContext(): { traceId: string, traceFlags: number } }} Span */
/** @typedef {import('node:http').IncomingHttpHeaders} Headers */

/** @returns {{ active(): { getValue(key: symbol): Span | undefined } } | undefined} */
const otelContext = () => /** @type {any} */ (globalThis)[OTEL_API]?.context
const isTracing = () => otelContext() !== undefined
const activeSpan = () => otelContext()?.active().getValue(OTEL_SPAN)

/**
 * Only a sampled trace was recorded anywhere.
 * @type {(span: Span | undefined, headers: Headers | undefined) => { requestId: string | null, traceId: string | null, isSampled: boolean }}
 */
function idsOf (span, headers) {
  const given = headers?.['x-request-id']
  const parent = headers?.traceparent
  const requestId = typeof given === 'string' && given !== '' ? given.slice(0, MOST_REQUEST_ID_CHARS) : null
  const own = span?.spanContext()
  if (own && TRACE_ID.test(own.traceId)) return { requestId, traceId: own.traceId, isSampled: (own.traceFlags & SAMPLED) !== 0 }
  const match = typeof parent === 'string' && TRACEPARENT.exec(parent)
  if (match && TRACE_ID.test(match[1])) return { requestId, traceId: match[1], isSampled: (parseInt(match[2], 16) & SAMPLED) !== 0 }
  return { requestId, traceId: null, isSampled: false }
}

module.exports = { isTracing, activeSpan, idsOf }
