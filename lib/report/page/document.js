'use strict'

// Wraps a page's content with its styles and scripts, under a policy that lets nothing else load or run.

const { createHash } = require('node:crypto')
const fs = require('node:fs')
const { Markup, html } = require('./html')

/**
 * A browser hashes inline text after turning its line ends into LF.
 * @param {string} file
 */
function read (file) {
  return fs.readFileSync(require.resolve(file), 'utf8').replaceAll('\r\n', '\n')
}

/** @param {string} source */
function hash (source) {
  return `'sha256-${createHash('sha256').update(source).digest('base64')}'`
}

/**
 * @param {string} title
 * @param {import('./html').Content} content
 */
function wholePage (title, content) {
  const styles = read('uplot/dist/uPlot.min.css') + read('./browser/page.css')
  const library = `/*! uPlot\n${read('uplot/LICENSE')}*/\n${read('uplot/dist/uPlot.iife.min.js')}`
  const script = read('./browser/charts.mjs')
  const policy = `default-src 'none'; script-src ${hash(library)} ${hash(script)}; style-src ${hash(styles)}; ` +
    "base-uri 'none'; form-action 'none'"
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
<footer>Made by loopscope. Times are UTC. Charts are drawn with uPlot (MIT licence).</footer>
<script>${new Markup(library)}</script>
<script type="module">${new Markup(script)}</script>
</body>
</html>
`.source
}

module.exports = { wholePage }
