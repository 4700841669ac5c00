'use strict'

const js = require('@eslint/js')
const globals = require('globals')

const BROWSER = 'lib/report/page/browser/**'

module.exports = [
  { ignores: ['target/', '.cache/', '**/dist/'] },
  js.configs.recommended,
  {
    languageOptions: { ecmaVersion: 2022 },
    rules: { eqeqeq: 'error', 'no-var': 'error', 'prefer-const': 'error' },
  },
  { ignores: [BROWSER], languageOptions: { globals: globals.node } },
  { files: [BROWSER], languageOptions: { globals: globals.browser } },
  { files: ['**/*.js'], languageOptions: { sourceType: 'commonjs' } },
]
