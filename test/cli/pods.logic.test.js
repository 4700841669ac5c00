'use strict'

// Fleets in which every process is pid 1, and recordings that come from URLs.

const assert = require('node:assert/strict')
const { execFileSync } = require('node:child_process')
const { once } = require('node:events')
const fs = require('node:fs')
const http = require('node:http')
const path = require('node:path')
const { test } = require('node:test')
const { readComparison, readReport } = require('../../lib/cli/recordings')
const { download } = require('../../lib/cli/sources')
const { loadAnalyser } = require('../../lib/native/binding')
const { namesOf } = require('../../lib/report/page/selection/threads')
const { topText } = require('../../lib/report/text/top')
const { CALM, SLOW, recordsOf } = require('../fixtures/recording-v1')
const { ROOT, tempDir } = require('../support/child')
const { cli, refused } = require('../support/cli')
const { startPod } = require('../support/pod')

const [SLOW_POD, CALM_POD] = ['sso-6d4cf56db6-x7k2p', 'sso-6d4cf56db6-b9q4z']

/** Two pods in one file, whose last lines end now. The slow one also has an alert and a hang. */
function fleet() {
  const lines = [[SLOW, SLOW_POD, '1.5.0'], [CALM, CALM_POD, '1.4.0']].flatMap(([file, host, version]) => {
    const records = recordsOf(file)
    const shift = Date.now() - records.at(-1).to
    const moved = JSON.parse(JSON.stringify(records), (key, value) => ['from', 'to', 'startedAt'].includes(key) ? value + shift : value)
    const at = moved[1].to
    const block = { startedAt: at, blockedMs: 6000, isHang: true, phase: 'poll', stack: null }
    if (file === SLOW) Object.assign(moved[1], { block, alerts: [{ name: 'slow', metric: 'lag.p99Ms', limit: 1, value: 2, firedAt: at, resolvedAt: null }] })
    return moved.map((record) => ({ ...record, isLast: false, intervalMs: 60_000, origin: { ...record.origin, host, pid: 1, labels: { version } } }))
  })
  const file = path.join(tempDir(), 'fleet.ndjson')
  fs.writeFileSync(file, lines.map((line) => `${JSON.stringify(line)}\n`).join(''))
  return file
}

async function serverOf(t, listener) {
  const server = http.createServer(listener).listen(0, '127.0.0.1')
  t.after(() => {
    server.close()
    server.closeAllConnections()
  })
  await once(server, 'listening')
  return `http://127.0.0.1:${server.address().port}`
}

test('the report, top and the page name the host of each process, stall, alert and hang', async () => {
  const file = fleet()
  const { stdout } = await cli(['report', file])
  const { requests, stalls } = readReport([SLOW]).figures
  assert.match(stdout, new RegExp(`^Hosts.*\\n +${SLOW_POD} +${requests} +${stalls.count} .*\\n +${CALM_POD} `, 'm'))
  assert.match(stdout, new RegExp(`slow fired in ${SLOW_POD} pid 1;`))
  assert.match(stdout, new RegExp(`UTC: ${SLOW_POD} pid 1 hung`))
  assert.match(stdout, new RegExp(`longest \\(UTC\\).*\\n.*\\n +in ${SLOW_POD}`))

  const screen = (await cli(['top', file])).stdout
  assert.match(screen, new RegExp(`^host +pid +thread +lag p99.*\\n${CALM_POD} +1 +main .*\\n${SLOW_POD} +1 +main `, 'm'))
  assert.match(screen, /^Stalls +host +pid.*\n.* sso-6d4…6-x7k2p +1 /m)

  const { detail } = readReport([file], {}, { withDetail: true })
  assert.deepEqual(namesOf(detail.threads), [`${SLOW_POD} pid 1, version=1.5.0`, `${CALM_POD} pid 1, version=1.4.0`])
})

test('--where selects by label or host, and says what there is if nothing matches', async () => {
  const file = fleet()
  const hostsOf = (...where) => readReport([file], { where }).hosts.map(({ host }) => host)
  assert.deepEqual(hostsOf(['version', '1.4.0']), [CALM_POD])
  assert.deepEqual(hostsOf(['version', '1.4.0'], ['version', '1.5.0']), [SLOW_POD, CALM_POD])
  assert.throws(() => hostsOf(['version', '1.4.0'], ['host', SLOW_POD]), /no recording has host=\S+x7k2p with version=1.4.0; found host=/)
  assert.match((await cli(['report', file, SLOW, '--where', `host=${CALM_POD}`])).stdout, new RegExp(`of 1 thread[^]*^Host +${CALM_POD}$`, 'm'))
  assert.match((await cli(['top', file, '--where', 'version=1.4.0'])).stdout, new RegExp(`^.* 1 running on ${CALM_POD};`))
  assert.match((await cli(['top', file, '--where', 'verison=1.4.0'])).stdout, /No recording has verison=1.4.0; found no label verison/)
  refused(await cli(['report', file, '--where', 'version']), /--where needs a label and its value/)
})

test('one pipe serves both sides of a comparison, and a side with nothing in its time is refused', () => {
  const file = fleet()
  const script = `const side = (version) => ({ sources: ['/dev/stdin'], where: [['version', version]] })
    const { before, after } = require('./lib/cli/recordings').readComparison(side('1.4.0'), side('1.5.0'), { warmupMs: 0 })
    console.log(before.hosts[0].host, after.hosts[0].host)`
  const hosts = execFileSync('sh', ['-c', 'cat "$0" | "$1" -e "$2"', file, process.execPath, script], { cwd: ROOT, encoding: 'utf8' })
  assert.equal(hosts, `${CALM_POD} ${SLOW_POD}\n`)
  const late = { sources: [file], where: [['version', '1.5.0']], bounds: { since: { at: Date.now() + 60_000 } } }
  assert.throws(() => readComparison([file], late), /nothing was recorded in that time with version=1.5.0/)
})

test('report and top read live pods, and top goes on without one that is gone', async (t) => {
  const [a, b] = await Promise.all([startPod(t, 'sso-a', { labels: { zone: 'east' } }), startPod(t, 'sso-b')])
  await a.block(100)
  const { stdout } = await cli(['report', a.admin, `${b.admin}/recording`, a.admin, '--json'])
  const { hosts, routes, blockers } = JSON.parse(stdout)
  assert.deepEqual(hosts.map(({ host }) => host).sort(), ['sso-a', 'sso-b'])
  assert.equal(routes.find(({ route }) => route === 'GET /report/:ms').requests, 1)
  assert.deepEqual(routes.map(({ route }) => route).sort(), ['(loopscope)', 'GET /report/:ms'])
  assert.ok(blockers.some(({ stack }) => stack.some((frame) => frame.function === 'renderReport')))
  assert.match((await cli(['report', a.admin, b.admin, '--where', 'zone=east'])).stdout, /^Host +sso-a$/m)

  const analyser = loadAnalyser()
  const follower = analyser.follow([])
  const look = (now) => JSON.parse(analyser.pollFollower(follower, now))
  for (let again = 0; again < 3; again++) analyser.addDownload(follower, await download(new URL(`${a.admin}/recording`)), Date.now())
  assert.deepEqual(look(Date.now()).threads.map(({ state }) => state), ['running'])
  assert.equal(look(Date.now()).stalls.filter(({ route }) => route === 'GET /report/:ms').length, 1)
  assert.match(topText(look(Date.now() + 10_000), Date.now() + 10_000, { columns: 80, rows: 24 }).join('\n'), /SILENT for/)

  b.app.child.kill('SIGKILL')
  await b.app.ended
  const screen = await cli(['top', a.admin, b.admin])
  assert.match(screen.stdout, /1 running on sso-a[^]*recording cannot be read: connect\s+ECONNREFUSED/)
  refused(await cli(['top', b.admin]), /recording: connect ECONNREFUSED/)
})

test('a URL that fails is named with the cause, and without its secrets', async (t) => {
  const origin = await serverOf(t, (request, response) => ({
    '/private': () => response.end(request.headers.authorization === `Basic ${btoa('ops:secret')}` ? fs.readFileSync(CALM) : ''),
    '/busy': () => response.writeHead(429, { 'content-type': 'text/plain' }).end('try \x1b[31mlater\nmore'),
    '/page': () => response.end('<html></html>'),
    '/cut': () => response.writeHead(200, { 'content-length': 1e6 }).write(fs.readFileSync(CALM), () => response.destroy()),
    '/large': () => response.end(Buffer.alloc(65 << 20)),
    '/hung': () => {},
  })[request.url.split('?')[0]]())
  const withSecrets = (name) => `${origin.replace('//', '//ops:secret@')}/${name}?token=secret`
  assert.equal((await cli(['report', withSecrets('private')])).code, 0)
  const causes = { busy: /status 429 \(try [ -~]*later\)\n/, page: /no loopscope records were found/, cut: /aborted/, large: /longer than the limit of 64 MiB/ }
  for (const [name, cause] of Object.entries(causes)) {
    const result = await cli(['report', withSecrets(name)])
    refused(result, cause)
    assert.ok(result.stderr.startsWith(`loopscope: ${origin}/${name}: `) && !result.stderr.includes('secret'), result.stderr)
  }
  await assert.rejects(download(new URL(`${origin}/hung`), { patienceS: 0.1 }), /no answer in 0.1 s; is its loop blocked\?/)
  refused(await cli(['report', 'http://ops:secret@']), /^loopscope: http:\/\/ is not a valid URL/)
})
