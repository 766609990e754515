// Record a run of Mocha, by listening to its runner as a reporter does.
"use strict";

const { inspect } = require("util");
const { begin, describe } = require("./record.cjs");

const NO_TEST = "Uncaught error outside test suite"; // the title of a test that Mocha makes up

const hooked = new Set();

// Called before each module in mocha/lib runs. Loading one from here would change the order of their cycles.
function install(folder) {
  const runner = require.cache[`${folder}/runner.js`];
  const suite = require.cache[`${folder}/suite.js`];
  if (hooked.has(folder) || !runner || !runner.loaded || !suite || !suite.loaded) return;
  hooked.add(folder);

  let run;
  const current = () => {
    if (run && run.hasEnded) run.finish(); // a script runs Mocha once more
    if (!run || run.hasEnded) {
      const record = begin();
      run = record && new Run(record);
    }
    return run;
  };
  listen(suite.exports, (_, event, context, file) => {
    if (event === "pre-require" && file && current()) run.loading = file;
    if (event === "post-require" && run) run.loading = undefined;
  });
  listen(runner.exports, (emitter, event, test, error) => {
    if (event === "start" && current()) run.start(emitter);
    else if (run && emitter === run.runner) run.note(event, test, error);
  });
}

function listen(emitterClass, listener) {
  const emit = emitterClass.prototype.emit;
  emitterClass.prototype.emit = function (...args) {
    try {
      listener(this, ...args);
    } catch (error) {
      // A run that is not seen to end is recorded as broken.
    }
    return emit.apply(this, args);
  };
}

class Run {
  constructor(record) {
    this.record = record;
    this.results = new Map();
    // Mocha prints the error of a file that it cannot load, and keeps it nowhere.
    const print = console.error;
    this.restoreConsole = () => {
      if (console.error === spy) console.error = print;
    };
    const spy = (...args) => {
      this.loadError = args.find((each) => each instanceof Error) || this.loadError;
      return print.apply(console, args);
    };
    console.error = spy;
    record.finishAtExit(() => this.addResults());
  }

  finish() {
    this.addResults();
    this.record.finish();
  }

  addResults() {
    const record = this.record;
    this.results.forEach((result) => record.add(...result));
    if (this.loading && this.loadError) record.add(this.loading, "", "broken", describe(this.loadError));
    else if (!this.hasEnded) record.endedEarly();
  }

  start(runner) {
    this.restoreConsole();
    this.runner = runner;
    if (this.record.keepGoing && runner.suite) neverBail(runner.suite);
  }

  note(event, test, error) {
    if (event === "pass") this.set(test, "passed");
    if (event === "pending") this.set(test, "skipped");
    if (event === "fail") this.fail(test, describe(error) + difference(error));
    if (event === "end") this.hasEnded = true;
  }

  // A hook that fails takes with it the test that it served, and those that it keeps from running.
  fail(runnable, message) {
    const suite = runnable.parent;
    if (runnable.type !== "hook" || !suite || !suite.eachTest) {
      this.set(runnable, "failed", message);
      return;
    }
    const servedAll = /^"after all"/.test(runnable.title);
    const served = runnable.ctx && runnable.ctx.currentTest;
    suite.eachTest((test) => {
      if (test.isPending()) return;
      if (servedAll || test === served || !test.state) this.set(test, "failed", message);
    });
  }

  set(test, outcome, message) {
    const earlier = this.results.get(test);
    if (earlier && earlier[2] === "failed") return;
    const name = test.titlePath().join(" > ");
    if (name === NO_TEST) this.results.set(test, [test.file, "", "broken", message]);
    else this.results.set(test, [test.file, name, outcome, message]);
  }
}

function neverBail(suite) {
  suite.bail(false);
  suite.suites.forEach(neverBail);
}

function difference(error) {
  if (!error || !error.showDiff) return "";
  return `\nexpected: ${inspect(error.expected)}\nactual: ${inspect(error.actual)}`;
}

module.exports = { install };
