'use strict'

// List entries that open to show a stack.

const { isOwn, keyFrames, place } = require('../../../wording/frames')
const { html } = require('../html')
const { shortened } = require('../paths')

/**
 * @typedef {import('loopscope').Frame} Frame
 * @typedef {import('../html').Content} Content
 */

/**
 * A long path may wrap anywhere, but not inside its file's name or line number.
 * @param {string} directory
 * @param {Frame} frame
 */
function located (directory, frame) {
  const [, folders, name] = /^(.*?)([^/]{0,20})$/su.exec(shortened(directory, frame.file)) ?? []
  const position = html`<span class="position">${place(name, frame.line, frame.column)}</span>`
  return html`<code class="function">${frame.function}</code> <code class="place">${folders}${position}</code>`
}

/**
 * The application's own frame, then what it was calling, and what Node was busy in.
 * @param {string} directory
 * @param {Frame[] | null} frames
 */
function heading (directory, frames) {
  const { lead, callee, inNode } = keyFrames(frames)
  /** @type {(words: string, frame?: Frame) => Content} */
  const then = (words, frame) => frame ? html` <span class="muted">${words}</span> <code>${frame.function}</code>` : null
  return lead ? html`${located(directory, lead)}${then('calling', callee)}${then('busy in', inNode)}` : null
}

/**
 * @param {string} directory
 * @param {Frame[]} frames
 */
function stack (directory, frames) {
  const item = (/** @type {Frame} */ frame) => {
    return html`<li class="${isOwn(frame) ? 'own' : 'internal'}">${located(directory, frame)}</li>`
  }
  return html`<ol class="stack" aria-label="Stack, innermost first">${frames.map(item)}</ol>`
}

/** @type {(words: string, route: string | null) => Content} */
const onRoute = (words, route) => route ? html` <span class="whose"><span class="muted">${words}</span> <code>${route}</code></span>` : null

/**
 * @param {Content} title
 * @param {[name: string, value: Content][]} facts
 * @param {Content} inside
 */
function entry (title, facts, inside, open = false) {
  const shown = facts.map(([name, value]) => html`<span><small>${name}</small> ${value}</span> `)
  return html`<details class="entry"${open && html` open`}>
<summary><span class="title">${title}</span> <span class="facts">${shown}</span></summary>${inside}</details>\n`
}

/** @type {(list: Content[]) => Content} */
const entries = (list) => html`<div class="card entries">${list}</div>`

module.exports = { located, heading, stack, onRoute, entry, entries }
