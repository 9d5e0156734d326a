// Drives npm's http-cache-tests, which is unpacked in FOLDER/package.
//
//   node cache_tests.mjs FOLDER serve PORT   runs the suite's origin server on loopback
//   node cache_tests.mjs FOLDER run URL      prints a JSON object that maps the id of each required
//                                            test to null if it passed, or else to the reason

import { createRequire } from 'node:module'
import { Server } from 'node:net'
import { pathToFileURL } from 'node:url'

const [folder, mode, where] = process.argv.slice(2)
const load = path => import(pathToFileURL(`${folder}/package/${path}`))

async function serve (port) {
  // The suite has no setting for the address, and would listen on every interface.
  const listen = Server.prototype.listen
  Server.prototype.listen = function () {
    return listen.call(this, Number(port), '127.0.0.1')
  }
  process.env.npm_config_protocol = 'http'
  process.env.npm_config_port = port
  process.env.npm_config_pidfile = 'cache-tests.pid'
  await load('server/server.mjs')
}

async function run (url) {
  // This index leaves out Surrogate-Control, which is no part of RFC 9111.
  const { default: suites } = await load('tests/index.mjs')
  const { runTests, getResults } = await load('client/runner.mjs')
  const { determineTestResult, testLookup } = await load('lib/display.mjs')
  const fetch = createRequire(`${folder}/`)('node-fetch')

  // A reply that never ends fails its own test, instead of stalling the run.
  await runTests(suites, (target, init) => fetch(target, { ...init, timeout: 15000 }), false, url)
  const results = getResults()

  // The result page uses the same function, which fails a test if one that it depends on failed.
  const passed = id => ['✅', 'Y'].includes(determineTestResult(suites, id, results)[2])
  const reason = id => {
    const missing = testLookup(suites, id).depends_on?.find(other => !passed(other))
    return missing ? `needs ${missing}: ${reason(missing)}` : String(results[id])
  }
  const verdicts = suites
    .flatMap(suite => suite.tests)
    .filter(test => (test.kind ?? 'required') === 'required' && !test.browser_only)
    .map(({ id }) => [id, passed(id) ? null : reason(id)])
  console.log(JSON.stringify(Object.fromEntries(verdicts)))
}

await { serve, run }[mode](where)
