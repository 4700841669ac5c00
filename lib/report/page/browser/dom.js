'use strict'

// Small conveniences for the page's elements.

/** @param {string} name of a custom property in page.css */
function themed (name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim()
}

/**
 * @param {string} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 */
function element (tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className })
  made.append(...children)
  return made
}

/**
 * One that the page's own markup always has.
 * @param {ParentNode} parent
 * @param {string} selector
 */
function find (parent, selector) {
  return /** @type {HTMLInputElement} */ (parent.querySelector(selector))
}

/**
 * Calls `redraw` when the element's width or the colour scheme changes, until `signal` aborts.
 * @param {HTMLElement} watched
 * @param {AbortSignal} signal
 * @param {() => void} redraw
 */
function onNewLook (watched, signal, redraw) {
  let width = watched.offsetWidth
  const observer = new ResizeObserver(() => {
    // Drawing changes heights, which an observer may not do to what it observes.
    if (width !== watched.offsetWidth) requestAnimationFrame(() => signal.aborted || redraw())
    width = watched.offsetWidth
  })
  observer.observe(watched)
  signal.addEventListener('abort', () => observer.disconnect())
  matchMedia('(prefers-color-scheme: dark)').addEventListener('change', redraw, { signal })
}

module.exports = { themed, element, find, onNewLook }
