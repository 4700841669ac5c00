'use strict'

/**
 * In containers every pid is 1, so the host comes first.
 * @type {(thread: { host?: string, pid: number, threadId: number }) => string}
 */
const threadName = ({ host, pid, threadId }) => `${host ? `${host} ` : ''}pid ${pid}${threadId ? `, thread ${threadId}` : ''}`

module.exports = { threadName }
