'use strict'

const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { describe, test } = require('node:test')
const { ROOT, startNode, tempDir } = require('../support/child')
const { between } = require('../support/expect')
const { NEEDS_HOOKS, USE_HOOKS } = require('../support/hooks')
const { needs, skipWithout } = require('../support/other-programs')

const LIFE_CYCLE = require.resolve('../fixtures/survival/life-cycle')
const GROWN_STACK = ['-r', require.resolve('../fixtures/survival/grown-stack')]
/** From Node 24 the signal handler finds the request in a `Map` on V8's heap. */
const NODE_24 = path.join(ROOT, '.cache', 'node-24', 'bin', 'node')
const FLAGS = [
  '--leak-check=full', '--show-leak-kinds=all', '--error-limit=no', '--num-callers=16', '--xml=yes',
  // Otherwise a spinning thread keeps the others from ever running.
  '--fair-sched=yes',
]
/** Blocks that something still points at, or into, when the process ends. */
const HELD = ['Leak_StillReachable', 'Leak_PossiblyLost']

/** Runs Node under memcheck. `ours` are its reports with a frame in the binary, which has no symbols to go by. */
async function memcheck(node, args) {
  const cwd = tempDir()
  const file = path.join(cwd, 'memcheck.xml')
  const options = { cwd, program: 'valgrind', timeoutMs: 600_000 }
  const app = startNode([...FLAGS, `--xml-file=${file}`, node, ...USE_HOOKS, ...GROWN_STACK, ...args], options)
  await app.result()
  const xml = fs.readFileSync(file, 'utf8')
  assert.match(xml, /<state>FINISHED<\/state>/)
  const ours = (xml.match(/<error>.*?<\/error>/gs) ?? [])
    .filter((text) => /<obj>[^<]*\/loopscope\.[\w-]+\.node<\/obj>/.test(text))
    .map((text) => ({
      kind: text.match(/<kind>(\w+)/)[1],
      bytes: Number(text.match(/<leakedbytes>(\d+)/)?.[1] ?? 0),
      functions: Array.from(text.matchAll(/<fn>(.*?)<\/fn>/g), ([, name]) => name),
      text,
    }))
  return { stdout: app.stdout, ours, heldBytes: ours.reduce((sum, { kind, bytes }) => sum + (HELD.includes(kind) ? bytes : 0), 0) }
}

/** Node wraps each external value in 40 bytes of its own, which only a collection frees. */
function isNodesWrapper({ kind, functions: [allocator, caller] }) {
  return kind === 'Leak_DefinitelyLost' && allocator.startsWith('operator new') && caller === 'napi_create_external'
}

/** A signal can land in a frame that is half built. V8's walk reads its unwritten words, and checks them before use. */
function isV8sWalk({ kind, functions }) {
  return kind.startsWith('Uninit') && functions[0]?.startsWith('v8::') && functions.some((name) => name.startsWith('v8::Isolate::GetStackSample'))
}

async function assertClean(node) {
  // An exit that skips teardown leaves one monitor's memory behind, which shows that our frames are seen.
  const abandoned = await memcheck(node, ['-r', require.resolve('loopscope'), '-e', 'setTimeout(() => process.reallyExit(0), 500)'])
  between(abandoned.heldBytes, 100_000, Infinity, 'the bytes held by a monitor that was never torn down')

  const { stdout, ours, heldBytes } = await memcheck(node, [LIFE_CYCLE])
  assert.deepEqual(JSON.parse(stdout), { status: 'running', tookStacks: true, foundRoute: true, endings: ['running 1'], code: 0 })
  const faults = ours.filter((report) => !HELD.includes(report.kind) && !isNodesWrapper(report) && !isV8sWalk(report))
  assert.equal(faults.length, 0, faults.map(({ text }) => text).join('\n'))
  between(heldBytes, 0, abandoned.heldBytes / 4, 'the bytes still held after nine monitors were torn down')
}

// Valgrind runs a program on one core.
const options = { skip: needs('valgrind').skip || NEEDS_HOOKS.skip, concurrency: 2 }
describe('memcheck finds nothing of ours in start, stop, jobs and worker teardown', options, () => {
  test('on this Node', () => assertClean(process.execPath))
  test('on Node 24', skipWithout('Node 24', fs.existsSync(NODE_24)), () => assertClean(NODE_24))
})
