'use strict'

// `canary` on simulated fleets in a real Prometheus. Their series are seeded, so every verdict is certain.

const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { after, before, describe, test } = require('node:test')
const { seriesOfPod } = require('../../benches/canary/pod')
const { startReceiver } = require('../../benches/canary/receiver')
const { tempDir } = require('../support/child')
const { cli, refused } = require('../support/cli')
const { between, near } = require('../support/expect')
const { needs } = require('../support/other-programs')

const SECONDS = 1800
const FROM_MS = Math.floor(Date.now() / 3_600_000 - 1) * 3_600_000
const at = (second) => new Date(FROM_MS + second * 1000).toJSON()

describe('canary', needs('prometheus'), () => {
  let prometheus
  let seed = 0

  async function deploy(version, pods, { labels, rewrite = (series) => series } = {}) {
    for (const pod of pods) {
      const own = { job: 'pods', service: 'sso', instance: `10.0.0.${++seed}:9464`, version, ...labels, ...pod.labels }
      await prometheus.write(seriesOfPod({ ...pod, seed, labels: own }, { fromMs: FROM_MS, seconds: SECONDS }).map(rewrite))
    }
  }

  function canary(version, ...more) {
    const range = [`--since=${at(0)}`, `--until=${at(SECONDS)}`]
    return cli(['canary', '--stable=version=1.4.0', `--canary=version=${version}`, `--prometheus=${prometheus.url}`, ...range, ...more])
  }

  async function judged(version, pods, verdict, ...more) {
    await deploy(version, pods)
    const { code, stdout, stderr } = await canary(version, '--json', ...more)
    assert.equal(stderr, '')
    const comparison = JSON.parse(stdout)
    const text = comparison.summary.join('\n')
    assert.deepEqual([comparison.verdict, code], [verdict, { unchanged: 0, regressed: 1, inconclusive: 2 }[verdict]], text)
    const figure = (metric, route = null) => comparison.changes.find((change) => change.metric === metric && change.route === route)
    return { ...comparison, text, figure }
  }

  before(async () => {
    prometheus = await startReceiver()
    const troubled = [{ starts: [-9000, 700] }, { answers: (second) => second < 300 || second > 800 }, { starts: [1000] }]
    await deploy('1.4.0', [...troubled, ...Array(47).fill({})])
  })
  after(() => prometheus.stop())

  test('one faithful pod beside fifty is unchanged, with the figures that were planted', async () => {
    const { evidence, figure, peaks } = await judged('same', [{ starts: [100], spread: 0 }], 'unchanged')
    assert.deepEqual([evidence.unit, evidence.before, evidence.after, peaks], ['process', 51, 1, []])
    near(figure('own.msPerRequest').after, 0.5, 0.02, 'own time, without the cold start')
    near(figure('route.duration.meanMs', 'POST /login').before, 75.8, 0.03, 'the mean duration')
  })

  test('restarts and missed scrapes are no harm, and lose no more than their own slices', async () => {
    const pods = [{ starts: [50, 900] }, { answers: (second) => second % 400 > 130 || second > 1500 }]
    const { evidence, figure } = await judged('restarts', pods, 'unchanged')
    assert.equal(evidence.after, 3)
    near(figure('own.msPerRequest').ratio, 1, 0.12, 'own time')
  })

  test('a fifth or three times the traffic is no harm, though it moves the cost of a request', async () => {
    const { figure } = await judged('light', [{ rate: 20 }, { rate: 20 }], 'unchanged')
    assert.equal(figure('own.msPerRequest').setAside, 'traffic')
    await judged('heavy', [{ rate: 300 }], 'unchanged')
  })

  test('a lost yield is regressed, also with a fifth of the traffic, and its lag is right', async () => {
    const { text, figure } = await judged('drains', [{ drain: 0.03 }], 'regressed')
    assert.match(text, /^Start at expandGroups \(groups\.js\): it blocks the loop for [56]\.\d% [^]*It is microtasks/)
    near(figure('lag.p99Ms').after, 25, 0.05, 'lag p99')
    near(figure('lag.meanMs').after, 0.92, 0.08, 'mean lag')
    await judged('light-drains', [{ drain: 0.03, rate: 20 }], 'regressed')
  })

  test('a shift of 1% in a status is regressed, and so is a status that is never sent', async () => {
    const { text, figure } = await judged('locks', [{ refused: 0.03 }], 'regressed')
    assert.match(text, /401.*GET \/userinfo rose/)
    near(figure('route.statusShare.401', 'GET /userinfo').after, 0.03, 0.1, 'the share')
    assert.match((await judged('opens', [{ refused: 0 }], 'regressed')).text, /401.*GET \/userinfo fell/)
  })

  test('requests that never end count in full', async () => {
    const { figure } = await judged('hangs', [{ hung: 0.0375, starts: [0] }], 'regressed')
    between(figure('route.errorRate', 'GET /userinfo').after, 0.032, 0.042, 'the error rate')
  })

  test('a slower route is regressed, and a percentile that only crosses a bound is not', async () => {
    assert.match((await judged('slow', [{ slowness: 2 }], 'regressed')).text, /duration of GET \/userinfo rose/)
    const { figure } = await judged('nudged', [{ slowness: 1.08, spread: 0 }], 'unchanged')
    assert.equal(figure('route.duration.p99Ms', 'GET /userinfo').setAside, 'buckets')
  })

  test('a pod within the spread of the stable ones is not convicted, and more pods are asked for', async () => {
    await deploy('mixed', Array.from({ length: 12 }, (_, index) => ({ cost: index % 2 ? 0.0002 : 0.0007, spread: 0 })))
    const { text } = await judged('on-a-slow-node', [{ cost: 0.0007, spread: 0 }], 'inconclusive', '--stable=version=mixed')
    assert.match(text, /Waiting will not settle it.*processes/)
  })

  test('too little evidence is inconclusive, with how long to wait', async () => {
    const { text } = await judged('new', [{ starts: [600] }], 'inconclusive', `--until=${at(616)}`)
    const wait = Number(/Wait about (\d+) s more/.exec(text)[1])
    between(wait, 60, 100, 'the wait')
    assert.doesNotMatch((await canary('new', `--until=${at(616 + wait)}`)).stdout, /for long enough/)
    assert.match((await judged('new', [], 'inconclusive', `--until=${at(900)}`, '--warmup=10m')).text, /Wait about [67] min more/)
    assert.match((await judged('unused', [{ rate: 0.05 }], 'inconclusive')).text, /only \d+ requests.*Wait about [\d.]+ (min|h)/)
  })

  test('a canary that stops answering or keeps restarting does not pass', async () => {
    assert.match((await judged('silent', [{}, { answers: (second) => second < 1200 }], 'inconclusive')).text, /1 of 2 .*no longer answer/)
    assert.match((await judged('crashes', [{ starts: [0, 500, 1000, 1400] }], 'inconclusive')).text, /restarted 3 times/)
  })

  test('a limit is checked, and one that Prometheus cannot know is not passed', async () => {
    await judged('limited', [{}], 'regressed', '--limit=POST /login:duration.meanMs=50')
    assert.match((await judged('no-maxima', [{}], 'inconclusive', '--limit=lag.maxMs=500')).text, /could not be checked/)
  })

  test("OpenTelemetry's names, a cluster's workers and awkward label values are read alike", async () => {
    const version = 'a"b\\c|.* é'
    function rewrite({ labels: { __name__, route, status, ...labels }, ...samples }) {
      const name = __name__.replace(/(phase|wait|cpu|starved|loop|stall|gc|unrouted)_seconds_total/, '$1_time_total').replace('lag_seconds', 'lag')
      return { labels: { __name__: name, ...labels, ...route && { loopscope_route_name: route }, ...status && { loopscope_route_status: status } }, ...samples }
    }
    const workers = ['1', '2'].map((worker) => ({ labels: { worker }, refused: 0.05 }))
    await deploy(version, workers, { labels: { instance: 'cluster' }, rewrite: (series) => series.labels.__name__ === 'up' ? { ...series, labels: { ...series.labels, seed: String(seed) } } : rewrite(series) })
    const { evidence, figure } = await judged(version, [], 'regressed')
    assert.equal(evidence.after, 2)
    near(figure('own.msPerRequest').ratio, 1, 0.15, 'own time')
  })

  test('the text and the page say what was compared, and show no maxima', async () => {
    await deploy('shown', [{ refused: 0.06 }])
    const file = path.join(tempDir(), 'verdict.html')
    const { stdout } = await canary('shown', `--html=${file}`)
    for (const text of [stdout, /<main>[^]*<\/main>/.exec(fs.readFileSync(file, 'utf8'))[0]]) {
      assert.match(text, /51 processes of version=1\.4\.0/)
      assert.doesNotMatch(text, /Maxima|longest block/)
    }
  })

  test('labels that match nothing or several services, and versions that never met, are errors', async () => {
    refused(await canary('1.5'), /no process has version=1\.5 from .*; found 1\.4\.0/)
    refused(await canary('1.5', '--where=service=ss0'), /no process has service=ss0 .*; found sso/)
    refused(await canary('1.5', '--where=team=a'), /none has the label team/)
    refused(await canary('1.5', '--since=2020-01-01', '--until=2020-01-02'), /no loopscope metrics from 2020-01-01/)
    await deploy('twice', [{}, { labels: { service: 'mail' }, drain: 0.1 }])
    refused(await canary('twice'), /more than one service \(mail, sso\); choose with --where/)
    await judged('twice', [], 'unchanged', '--where=service=sso')
    await deploy('early', [{ answers: (second) => second < 600 }])
    await deploy('late', [{ starts: [1200] }])
    refused(await canary('late', '--stable=version=early'), /did not run side by side/)
  })

  test("a query over the server's limit is an error in the server's words", async (t) => {
    const strict = await startReceiver(['--query.max-samples=10'])
    t.after(() => strict.stop())
    await strict.write(seriesOfPod({ seed: 1, labels: { job: 'a', instance: 'a', version: '1.4.0' } }, { fromMs: FROM_MS, seconds: SECONDS }))
    refused(await canary('1.5', `--prometheus=${strict.url}`), /refused a query \(HTTP 422\): .*too many samples/)
  })
})
