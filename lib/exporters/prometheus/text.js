'use strict'

// The Prometheus text format, for applications with no client library.

const { FAMILIES } = require('../catalog')
const { formatLabels } = require('./labels')
const { scrape } = require('./scrape')
const { eachSample } = require('./series')

const contentType = 'text/plain; version=0.0.4; charset=utf-8'

function text () {
  const sources = scrape()
  const labelTexts = new Map(sources.map((source) => [source, formatLabels(source.labels)]))
  let output = ''
  for (const family of FAMILIES) {
    let lines = ''
    eachSample(family, sources, ({ name, labelText: own }, value, source) => {
      const shared = labelTexts.get(source)
      const labels = own && shared ? `${own},${shared}` : own || shared
      lines += labels ? `${name}{${labels}} ${value}\n` : `${name} ${value}\n`
    })
    const { prometheus: name, help, type } = family
    if (lines) output += `# HELP ${name} ${help}\n# TYPE ${name} ${type}\n${lines}`
  }
  return output
}

module.exports = { text, contentType }
