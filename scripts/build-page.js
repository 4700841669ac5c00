'use strict'

// Builds the HTML report's script and styles, with the libraries that draw, where lib/report/page/document.js reads them.

const fs = require('node:fs')
const path = require('node:path')
const esbuild = require('esbuild')

const page = path.join(__dirname, '..', 'lib', 'report', 'page')

/**
 * A comment with the licence of each package that these files are from.
 * @param {string[]} files
 */
function licences (files) {
  const directories = new Set(files.flatMap((file) => /.*node_modules\/(@[^/]+\/)?[^/]+/.exec(file)?.[0] ?? []))
  const comments = [...directories].sort().map((directory) => {
    return `/*! ${path.basename(directory)}\n${fs.readFileSync(path.resolve(page, directory, 'LICENSE'), 'utf8')}*/\n`
  })
  // A browser turns line ends into LF before it checks a script against the page's policy.
  return comments.join('').replaceAll('\r\n', '\n')
}

function buildPage () {
  const { outputFiles, metafile } = esbuild.buildSync({
    absWorkingDir: page,
    stdin: { contents: "import 'uplot/dist/uPlot.min.css'; import './browser/page.css'; import './browser/main'", resolveDir: page },
    outfile: 'dist/page.js',
    // d3-flame-graph's other build adds its own style sheet as it loads, which the page's policy would refuse.
    conditions: ['import'],
    target: 'es2022',
    bundle: true,
    minify: true,
    metafile: true,
    write: false,
  })
  fs.mkdirSync(path.join(page, 'dist'), { recursive: true })
  for (const { path: file, text } of outputFiles) {
    // Renamed into place, so that a report that is being made never gets half a file.
    fs.writeFileSync(`${file}.${process.pid}`, file.endsWith('.js') ? licences(Object.keys(metafile.inputs)) + text : text)
    fs.renameSync(`${file}.${process.pid}`, file)
  }
}

if (require.main === module) buildPage()

module.exports = { buildPage }
