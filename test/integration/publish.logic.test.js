'use strict'

// Publishes with the real npm, to a registry on loopback.

const assert = require('node:assert/strict')
const { execFileSync } = require('node:child_process')
const { once } = require('node:events')
const fs = require('node:fs')
const http = require('node:http')
const path = require('node:path')
const { test } = require('node:test')
const { version } = require('../../package.json')
const { PLATFORMS } = require('../../scripts/release/platforms')
const { ROOT, tempDir, startNode } = require('../support/child')

const NAMES = [...Object.keys(PLATFORMS).map((platform) => `loopscope-${platform}`), 'loopscope']

function packAll() {
  const folder = tempDir()
  fs.mkdirSync(path.join(folder, 'package'))
  for (const name of NAMES) {
    fs.writeFileSync(path.join(folder, 'package', 'package.json'), JSON.stringify({ name, version }))
    execFileSync('tar', ['-czf', `${name}-${version}.tgz`, 'package'], { cwd: folder })
  }
  return folder
}

/** Takes any package but `refused`, and gives what was `published`, in order. */
async function startRegistry(t, { published = [], refused } = {}) {
  const server = http.createServer((request, response) => {
    const name = request.url.slice(1)
    const answer = (status, body = {}) => response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body))
    request.resume().on('end', () => {
      if (request.method !== 'PUT') return published.includes(name) ? answer(200, { name, versions: { [version]: { name, version } }, 'dist-tags': { latest: version } }) : answer(404)
      if (name === refused) return answer(403)
      published.push(name)
      answer(200)
    })
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  t.after(() => server.close())
  return { published, address: `//127.0.0.1:${server.address().port}/` }
}

function publish(folder, { address }) {
  const settings = path.join(folder, '.npmrc')
  fs.writeFileSync(settings, `${address}:_authToken=test\nupdate-notifier=false\n`)
  // npm reads its variables in either case, and those of this machine must not name another registry.
  const unset = Object.keys(process.env).filter((name) => /^(npm_|GITHUB_ACTIONS)/i.test(name)).map((name) => [name, undefined])
  const env = { ...Object.fromEntries(unset), npm_config_registry: `http:${address}`, npm_config_userconfig: settings, npm_config_cache: tempDir() }
  return startNode([path.join(ROOT, 'scripts', 'release', 'publish.js'), folder], { cwd: folder, env, timeoutMs: 120_000 }).ended
}

test('a release that was refused halfway stops before the main package, and a second run finishes it', async (t) => {
  const [folder, first] = [packAll(), await startRegistry(t, { refused: NAMES[4] })]
  const { code, stderr } = await publish(folder, first)
  assert.deepEqual([code, first.published], [1, NAMES.slice(0, 4)])
  assert.ok(stderr.includes(`npm did not publish ${NAMES[4]}.`), stderr)

  const second = await startRegistry(t, { published: first.published })
  assert.deepEqual([(await publish(folder, second)).code, second.published], [0, NAMES])
})

test('without the tarball of one platform, nothing is published', async (t) => {
  const [folder, registry] = [packAll(), await startRegistry(t)]
  fs.rmSync(path.join(folder, `loopscope-darwin-x64-${version}.tgz`))
  const { code, stderr } = await publish(folder, registry)
  assert.deepEqual([code, registry.published], [1, []])
  assert.match(stderr, /missing: \S+loopscope-darwin-x64-\S+\n$/)
})
