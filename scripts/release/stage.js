'use strict'

// Lays out the npm packages beside the binaries that build.js made: node scripts/release/stage.js [folder]

const fs = require('node:fs')
const path = require('node:path')
const { BINARIES, root, runScript } = require('../build')
const { buildPage } = require('../build-page')
const { PLATFORMS } = require('./platforms')

const folder = process.argv[2] ?? path.join(root, 'dist')
const main = JSON.parse(fs.readFileSync(path.join(root, 'package.json'), 'utf8'))

/**
 * @param {{ name: string, [field: string]: unknown }} manifest
 * @param {string} from The folder that holds `files`.
 * @param {string[]} files
 */
function stage (manifest, from, files) {
  const dir = path.join(folder, manifest.name)
  fs.rmSync(dir, { recursive: true, force: true })
  for (const file of files) fs.cpSync(path.join(from, file), path.join(dir, file), { recursive: true })
  fs.cpSync(path.join(root, 'LICENSE'), path.join(dir, 'LICENSE'))
  fs.writeFileSync(path.join(dir, 'package.json'), `${JSON.stringify({ ...manifest, files }, null, 2)}\n`)
  console.log(dir)
}

/** @param {string} platform */
const binariesOf = (platform) => BINARIES.map((binary) => `${binary}.${platform}.node`)

/** @param {string} platform */
function stagePlatform (platform) {
  const { version, license, engines, repository } = main
  const binaries = binariesOf(platform)
  const about = { name: `loopscope-${platform}`, version, description: `The ${platform} binaries of loopscope.` }
  stage({ ...about, license, repository, main: binaries[0], engines, ...PLATFORMS[platform].npm }, folder, binaries)
}

function stageMain () {
  // These cannot be in the checkout's package.json: its lock would need them published before they are built.
  const binaries = Object.keys(PLATFORMS).map((platform) => [`loopscope-${platform}`, main.version])
  const optionalDependencies = { ...main.optionalDependencies, ...Object.fromEntries(binaries) }
  const files = main.files.filter((/** @type {string} */ file) => file !== '*.node')
  const manifest = { ...main, scripts: undefined, devDependencies: undefined, optionalDependencies }
  stage(manifest, root, [...files, 'README.md'])
}

runScript(() => {
  const built = Object.keys(PLATFORMS).filter((platform) => fs.existsSync(path.join(folder, binariesOf(platform)[0])))
  if (built.length === 0) throw new Error(`${folder} holds no binary. Run scripts/release/build.js first.`)
  built.forEach(stagePlatform)
  buildPage()
  stageMain()
})
