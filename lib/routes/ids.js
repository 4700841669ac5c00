'use strict'

// The ids by which a request is found in other systems' logs and traces.

const MOST_REQUEST_ID_CHARS = 128
const TRACE_ID = /^(?!0{32})[0-9a-f]{32}$/
const TRACEPARENT = /^(?!ff)[0-9a-f]{2}-([0-9a-f]{32})-[0-9a-f]{16}-[0-9a-f]{2}(?:-|$)/

/** Every copy of @opentelemetry/api 1.x meets the others under these keys. */
const OTEL_API = Symbol.for('opentelemetry.js.api.1')
const OTEL_SPAN = Symbol.for('OpenTelemetry Context Key SPAN')

/** @typedef {{ spanContext(): { traceId: string } }} Span */
/** @typedef {import('node:http').IncomingHttpHeaders} Headers */

/** @returns {{ active(): { getValue(key: symbol): Span | undefined } } | undefined} */
const otelContext = () => /** @type {any} */ (globalThis)[OTEL_API]?.context
const isTracing = () => otelContext() !== undefined
const activeSpan = () => otelContext()?.active().getValue(OTEL_SPAN)

/** @param {Headers | undefined} headers */
function requestIdOf (headers) {
  const id = headers?.['x-request-id']
  return typeof id === 'string' && id !== '' ? id.slice(0, MOST_REQUEST_ID_CHARS) : null
}

/** @type {(span: Span | undefined, headers: Headers | undefined) => string | null} */
function traceIdOf (span, headers) {
  const candidates = [span?.spanContext().traceId, TRACEPARENT.exec(String(headers?.traceparent))?.[1]]
  return candidates.find((id) => typeof id === 'string' && TRACE_ID.test(id)) ?? null
}

/** @type {(span: Span | undefined, headers: Headers | undefined) => boolean} */
const mayHaveIds = (span, headers) => (span ?? headers?.['x-request-id'] ?? headers?.traceparent) !== undefined

module.exports = { isTracing, activeSpan, mayHaveIds, requestIdOf, traceIdOf }
