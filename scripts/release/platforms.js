'use strict'

/** The oldest glibc that the binaries run on: the same as Node.js 18's. */
const GLIBC = '2.28'

/**
 * @typedef {object} Platform
 * @property {string} rust Rust's name for the target.
 * @property {string} [zig] zig's name for it, where zig is the linker.
 * @property {{ os: string[], cpu: string[], libc?: string[] }} npm The fields by which npm selects the package.
 */

/** @type {Record<string, Platform>} By the names that lib/native/platform.js gives. */
const PLATFORMS = {
  'linux-x64-gnu': {
    rust: 'x86_64-unknown-linux-gnu',
    zig: `x86_64-linux-gnu.${GLIBC}`,
    npm: { os: ['linux'], cpu: ['x64'], libc: ['glibc'] },
  },
  'linux-arm64-gnu': {
    rust: 'aarch64-unknown-linux-gnu',
    zig: `aarch64-linux-gnu.${GLIBC}`,
    npm: { os: ['linux'], cpu: ['arm64'], libc: ['glibc'] },
  },
  'linux-x64-musl': {
    rust: 'x86_64-unknown-linux-musl',
    zig: 'x86_64-linux-musl',
    npm: { os: ['linux'], cpu: ['x64'], libc: ['musl'] },
  },
  'linux-arm64-musl': {
    rust: 'aarch64-unknown-linux-musl',
    zig: 'aarch64-linux-musl',
    npm: { os: ['linux'], cpu: ['arm64'], libc: ['musl'] },
  },
  'darwin-x64': { rust: 'x86_64-apple-darwin', npm: { os: ['darwin'], cpu: ['x64'] } },
  'darwin-arm64': { rust: 'aarch64-apple-darwin', npm: { os: ['darwin'], cpu: ['arm64'] } },
}

module.exports = { GLIBC, PLATFORMS }
