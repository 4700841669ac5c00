'use strict'

// Wraps a page's content with its styles, scripts and data, under a policy that lets nothing else load or run.

const { createHash } = require('node:crypto')
const fs = require('node:fs')
const path = require('node:path')
const { gzipSync } = require('node:zlib')
const { Markup, html } = require('./html')

/**
 * What scripts/build-page.js has made of ./browser.
 * @param {string} name
 */
const built = (name) => fs.readFileSync(path.join(__dirname, 'dist', name), 'utf8')

/** @param {string} source */
function hash (source) {
  return `'sha256-${createHash('sha256').update(source).digest('base64')}'`
}

/**
 * @param {string} title
 * @param {import('./html').Content} content
 * @param {import('./browser/main').PageData} data
 */
function wholePage (title, content, data) {
  const [script, styles] = [built('page.js'), built('page.css')]
  const policy = `default-src 'none'; script-src ${hash(script)}; style-src ${hash(styles)}; base-uri 'none'; form-action 'none'`
  return html`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${title} · loopscope</title>
<style>${new Markup(styles)}</style>
</head>
<body>
<main>${content}</main>
<footer>Made by loopscope. Times are UTC. Drawn with uPlot, d3 and d3-flame-graph, whose licences are in this file.</footer>
<script type="text/plain" id="data">${new Markup(gzipSync(JSON.stringify(data)).toString('base64'))}</script>
<script type="module">${new Markup(script)}</script>
</body>
</html>
`.source
}

module.exports = { wholePage }
