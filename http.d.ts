/// <reference types="node" />

import type { IncomingMessage, ServerResponse } from 'node:http'

/**
 * Answers `GET /metrics`, `/recording?windowMs=` and `/profile?windowMs=&format=` for this thread. Another path goes to
 * `next`, or else gets 404. It checks no credentials, and its answers show your code's names: keep it off public ports.
 */
export function handler(): (request: IncomingMessage, response: ServerResponse, next?: () => void) => void
