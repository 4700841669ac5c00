'use strict'

// Finds the line that made a call. It reads the stack as text, which is where source maps are applied.

const path = require('node:path')
const { fileURLToPath } = require('node:url')

const FRAMES = 30

/** @type {(frame: string) => { file: string, line: string } | []} */
function parseFrame (frame) {
  const [, file, line] = frame.match(/^\s*at (?:async )?(?:.*?\()??((?:file:\/\/|node:|\/|[A-Z]:\\).*?|[^\s()]+):(\d+):\d+\)?$/) ?? []
  if (!file || frame.includes('(eval at ')) return []
  return { file: file.startsWith('file://') ? fileURLToPath(file) : file, line }
}

/** @param {string} file */
function isDependency (file) {
  return file.startsWith('node:') || /[\\/]node_modules[\\/]/.test(file)
}

/** The same on every machine. @param {string} file */
function portablePath (file) {
  if (!path.isAbsolute(file)) return file
  const parts = path.relative(process.cwd(), file).split(path.sep)
  if (parts.includes('node_modules')) return parts.slice(parts.lastIndexOf('node_modules') + 1).join('/')
  return parts[0] === '..' || process.cwd() === path.parse(file).root ? path.basename(file) : parts.join('/')
}

/** @param {Function} below */
function stackBelow (below) {
  const holder = { stack: '' }
  const limit = Error.stackTraceLimit
  // Reflect.set, since Error is read-only under --frozen-intrinsics.
  Reflect.set(Error, 'stackTraceLimit', FRAMES)
  Error.captureStackTrace(holder, below)
  Reflect.set(Error, 'stackTraceLimit', limit)
  return String(holder.stack).split('\n').flatMap(parseFrame)
}

/** @param {Function} interceptor */
function callSite (interceptor) {
  const stack = stackBelow(interceptor)
  // Below a frame of ours lies the collaborator that called back, which did not make this call.
  const ours = stack.findIndex(({ file }) => path.dirname(file) === __dirname)
  const frames = ours < 0 ? stack : stack.slice(0, ours)
  const own = frames.find(({ file }) => !isDependency(file))
  const frame = own ?? frames.find(({ file }) => !file.startsWith('node:'))
  return {
    line: frame ? `${portablePath(frame.file)}:${frame.line}` : null,
    indirect: !own,
    byDependency: frames.length > 0 && frames[0] !== own,
  }
}

module.exports = { callSite }
