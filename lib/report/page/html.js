'use strict'

// A template tag in which every value is text, unless it is itself markup from this module.

class Markup {
  /** @param {string} source */
  constructor (source) {
    this.source = source
  }
}

/** @typedef {Markup | string | number | false | null | { [index: number]: Content, length: number }} Content */

/** These would hide or reorder the text around them, so they are spelled out. */
const INVISIBLE = /[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu

/**
 * @param {Content} content
 * @returns {string}
 */
function render (content) {
  if (content instanceof Markup) return content.source
  if (Array.isArray(content)) return content.map(render).join('')
  if (content === false || content === null) return ''
  return String(content)
    .replace(INVISIBLE, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`)
    .replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`)
}

/**
 * @param {TemplateStringsArray} parts
 * @param {Content[]} values
 */
function html (parts, ...values) {
  return new Markup(String.raw({ raw: parts }, ...values.map(render)))
}

module.exports = { Markup, html }
