'use strict'

// What the package must hold, however it was installed.

const assert = require('node:assert/strict')
const { execFileSync } = require('node:child_process')
const fs = require('node:fs')
const path = require('node:path')
const { ROOT, cleanEnv, tempDir } = require('./child')

/** Every relative link in the manual leads to a file, and to a heading if it names one. */
function linksResolve(packageDir) {
  const read = (file) => fs.readFileSync(path.join(packageDir, file), 'utf8')
  const docs = fs.readdirSync(path.join(packageDir, 'docs')).map((name) => `docs/${name}`)
  const anchorOf = (heading) => heading.replace(/^#+ /, '').toLowerCase().replace(/[^\w -]/g, '').replaceAll(' ', '-')
  for (const page of ['README.md', 'CHANGELOG.md', 'examples/sso/README.md', ...docs].filter((name) => name.endsWith('.md'))) {
    for (const [, file, anchor] of read(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)/g)) {
      const target = file ? path.join(path.dirname(page), file) : page
      assert.ok(fs.existsSync(path.join(packageDir, target)), `${page} links to ${target}`)
      if (anchor) assert.ok(read(target).match(/^#+ .*/gm).map(anchorOf).includes(anchor), `${page} links to ${target}#${anchor}`)
    }
  }
}

/** It has its types and its manual, and makes a report and a page. */
function isWholePackage(packageDir) {
  assert.ok(fs.existsSync(path.join(packageDir, 'index.d.ts')))
  for (const name of ['test', 'target']) assert.ok(!fs.existsSync(path.join(packageDir, name)), name)
  linksResolve(packageDir)

  const page = path.join(tempDir(), 'report.html')
  const report = [path.join(packageDir, 'bin', 'loopscope.js'), 'report', path.join(ROOT, 'test/fixtures/recording-v1.ndjson'), '--html', page]
  assert.match(execFileSync(process.execPath, report, { encoding: 'utf8', stdio: 'pipe', env: { ...cleanEnv(), NODE_PATH: '' } }), /% busy/)
  assert.ok(fs.readFileSync(page, 'utf8').includes('/*! uplot\n'))
}

module.exports = { linksResolve, isWholePackage }
