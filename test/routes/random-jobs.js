'use strict'

/** Runs in the child. For each seed, it runs a random program of jobs, and gives all that the program could observe. */
async function randomJobs({ loopscope: { withRoute } }, { firstSeed, seeds }) {
  const vm = require('node:vm')
  const storage = new (require('node:async_hooks').AsyncLocalStorage)()
  const realm = vm.createContext()
  const [ForeignPromise, patchedRealm] = [vm.runInContext('Promise', realm), vm.createContext()]
  const names = new WeakMap()
  let events = []
  const note = (event) => { events.push(event) }
  const PatchedPromise = vm.runInContext(`(note) => {
    Object.defineProperty(Promise, Symbol.species, { get: () => note('species') })
    return Promise
  }`, patchedRealm)(note)
  process.on('unhandledRejection', (reason, promise) => note(`unhandled ${reason} of ${names.get(promise)}`))
  process.on('rejectionHandled', (promise) => note(`handled late ${names.get(promise)}`))

  const traps = new Proxy({}, {
    get: (_, trap) => (...args) => {
      note(`trap ${trap}`)
      return Reflect[trap](...args)
    },
  })
  class Counted extends Promise {
    constructor(executor) {
      note('constructed')
      super(executor)
    }
  }
  class Sdk extends Promise {
    constructor(executor) {
      super((resolve) => resolve(null))
      this.response = new Promise(executor)
    }

    then(...callbacks) { return this.response.then(...callbacks) }
  }
  const lazy = (executor) => ({
    then(...callbacks) {
      note('started')
      return new Promise(executor).then(...callbacks)
    },
  })
  const withGetter = (promise, key, value) => Object.defineProperty(promise, key, { get: () => note(`read ${key}`) ?? value })
  const RESULTS = [
    (executor) => new Promise(executor),
    async (executor) => await new Promise(executor),
    async (executor) => new Promise(executor),
    (executor) => Object.freeze(new Promise(executor)),
    (executor) => new ForeignPromise(executor),
    (executor) => new PatchedPromise(executor),
    (executor) => new Counted(executor),
    (executor) => new Sdk(executor),
    lazy,
    (executor) => new Proxy(lazy(executor), traps),
    (executor) => Object.setPrototypeOf(new Promise(executor), new Proxy(Promise.prototype, traps)),
    (executor) => withGetter(new Promise(executor), 'constructor', Promise),
    (executor) => withGetter(new Promise(executor), 'then', Promise.prototype.then),
    () => 'a value',
    () => { throw 'thrown' },
  ]
  // No timers, whose order depends on the clock.
  const MOMENTS = [
    (then) => then(),
    (then) => queueMicrotask(then),
    (then) => queueMicrotask(() => queueMicrotask(() => queueMicrotask(then))),
    (then) => process.nextTick(then),
    (then) => queueMicrotask(() => process.nextTick(then)),
    (then) => setImmediate(then),
    (then) => setImmediate(() => setImmediate(then)),
    () => {},
  ]
  const heard = (name) => [(value) => note(`${name} gave ${value} in ${storage.getStore()}`), (reason) => note(`${name} failed ${reason}`)]
  const USES = [
    () => {},
    (result, name) => result.then?.(...heard(name)),
    (result, name) => result.then?.(heard(name)[0]),
    (result, name) => (async () => await result)().then(...heard(name)),
    (result, name) => (async () => result)().then(...heard(name)),
    (result, name) => Promise.race([result, new Promise(setImmediate)]).then(...heard(name)),
    (result, name) => note(`${name} is ${Reflect.ownKeys(Object(result)).filter((key) => typeof key === 'string')} ${Object.getPrototypeOf(result) === Promise.prototype}`),
  ]

  const programs = []
  for (let seed = firstSeed; seed < firstSeed + seeds; seed++) {
    let state = seed * 7919
    const pick = (list) => list[(state = state * 48271 % 2147483647) % list.length]
    const made = []
    for (const name of ['a', 'b', 'c', 'd', 'e', 'f']) {
      const [make, settleAt, fails, startAt] = [pick(RESULTS), pick(MOMENTS), pick([true, true, false]), pick(MOMENTS)]
      const [useInside, useAt, use, form] = [pick([USES[0], pick(USES)]), pick(MOMENTS), pick(USES), pick(['plain', 'plain', 'nested', 'shared'])]
      let own
      function work() {
        note(`${name} began on ${this} with ${arguments.length} in ${storage.getStore()}`)
        own = (form === 'shared' && made.at(-1)) || make((resolve, reject) => settleAt(() => (fails ? reject : resolve)(name)))
        if (typeof own === 'object') names.set(own, name)
        made.push(own)
        useInside(own, `inside ${name}`)
        return own
      }
      startAt(() => storage.run(name, () => {
        try {
          const result = form === 'nested' ? withRoute('outer', () => withRoute('job', work)) : withRoute('job', work)
          note(`${name} returned its own: ${result === own}`)
          useAt(() => use(result, name))
        } catch (error) {
          note(`${name} threw ${error}`)
        }
      }))
    }
    for (let turn = 0; turn < 8; turn++) {
      for (let tick = 0; tick < 6; tick++) note(await `tick ${tick}`)
      await new Promise(setImmediate)
    }
    programs.push(events)
    events = []
  }
  return programs
}

module.exports = { randomJobs }
