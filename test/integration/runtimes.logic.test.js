'use strict'

const path = require('node:path')
const { test } = require('node:test')
const { ROOT } = require('../support/child')
const { needs, runProgram } = require('../support/other-programs')
const { portableProject, ranUnmonitored } = require('../support/portable-app')

const runtimes = [
  { name: 'Bun', args: ['--no-install', 'app.js'] },
  { name: 'Deno', args: ['run', '--no-remote', '--allow-all', 'app.js'] },
  { name: 'Deno', args: ['run', '--no-remote', '--allow-read', '--allow-env', 'app.js'] },
]
for (const { name, args } of runtimes) {
  const command = name.toLowerCase()
  const program = path.join(ROOT, '.cache', command, 'bin', command)
  test(`under "${command} ${args.join(' ')}" the application runs, and is warned once`, needs(program), () => {
    const manifest = { type: 'commonjs', dependencies: { loopscope: '*' } }
    const cwd = portableProject({ 'package.json': JSON.stringify(manifest) })
    const env = { NO_COLOR: '1', DO_NOT_TRACK: '1', DENO_NO_UPDATE_CHECK: '1', DENO_DIR: path.join(cwd, 'cache') }
    ranUnmonitored(runProgram(program, args, { cwd, env }), new RegExp(`${name} .*Run the program with Node`))
  })
}
