'use strict'

// One planted process whose profile is known, and a reader of pprof that we did not write.

const fs = require('node:fs')
const path = require('node:path')
const { gunzipSync } = require('node:zlib')
const { Profile } = require('pprof-format')
const { launch } = require('./child')

const FILES = { pprof: 'live.pb.gz', cpuprofile: 'live.cpuprofile', folded: 'live.folded' }
const HOSTILE = 'a;b\n\u001b[2J<img src=x>'

/** Gives the paths of its three profiles and of its recording, and its final `metrics`. */
async function profiledApp() {
  const app = launch(async ({ loopscope, inPhase, spin }, { FILES, HOSTILE }) => {
    const signToken = () => spin(300)
    // V8's code events have the name only if it is spelled out.
    const named = { 'a;b\n\u001b[2J<img src=x>': () => spin(100) }
    await inPhase('timers', () => loopscope.withRoute('job sign', signToken))
    await inPhase('check', () => {})
    await inPhase('poll', named[HOSTILE])
    await inPhase('timers', () => globalThis.gc())
    loopscope.stop()
    for (const [format, file] of Object.entries(FILES)) require('node:fs').writeFileSync(file, await loopscope.profile({ format }))
    return loopscope.metrics()
  }, { input: { FILES, HOSTILE }, options: { record: 'app.ndjson' }, execArgv: ['--expose-gc'] })
  const metrics = await app.result()
  const paths = Object.entries({ ...FILES, record: 'app.ndjson' }).map(([format, file]) => [format, path.join(app.cwd, file)])
  return { ...Object.fromEntries(paths), metrics }
}

/** From a file or its bytes. Each sample has `names`, innermost first, `labels` and `ms`. */
function readPprof(source) {
  const profile = Profile.decode(gunzipSync(typeof source === 'string' ? fs.readFileSync(source) : source))
  const text = (index) => profile.stringTable.strings[Number(index)]
  const byId = (rows, id) => rows.find((row) => Number(row.id) === Number(id))
  const samples = profile.sample.map(({ locationId, label, value }) => {
    const functions = locationId.map((id) => byId(profile.function, byId(profile.location, id).line[0].functionId))
    return {
      names: functions.map(({ name }) => text(name)),
      files: functions.map(({ filename }) => text(filename)),
      labels: Object.fromEntries(label.map(({ key, str }) => [text(key), text(str)])),
      ms: Number(value[0]) / 1e6,
    }
  })
  const types = profile.sampleType.map(({ type, unit }) => `${text(type)}/${text(unit)}`)
  return { samples, types, from: Number(profile.timeNanos) / 1e6, durationMs: Number(profile.durationNanos) / 1e6 }
}

/** The time of the samples that pass through a function, or of all. */
const msIn = ({ samples }, name) => samples.filter(({ names }) => !name || names.includes(name)).reduce((sum, { ms }) => sum + ms, 0)

module.exports = { HOSTILE, profiledApp, readPprof, msIn }
