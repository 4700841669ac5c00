'use strict'

// What a request costs with everything on, and with Datadog's two addons. Two controls show what the method resolves.

const { compareSubjects } = require('../requests/turns')

const TOKEN_LIMIT = 1.01

/** @type {import('../run').Bench} */
async function run({ quick }) {
  const others = /** @type {const} */ (['off against off', 'a planted 2%', 'Datadog'])
  const hello = await compareSubjects('helloWorld', [...others, 'everything on'], { quick })
  const rows = [...others.map((subject) => hello.row(subject)), hello.row('everything on', Number(hello.ratio('Datadog').value.toFixed(3)))]
  if (!('parse' in URL)) return [...rows, { measure: 'CPU per request, oidc-provider', ours: 'does not run on this Node' }]
  const token = await compareSubjects('tokenEndpoint', ['everything on', 'Datadog'], { quick })
  return [...rows, token.row('Datadog'), token.row('everything on', TOKEN_LIMIT)]
}

module.exports = { run }
