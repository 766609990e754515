// Record a run of node:test, in the process of each file. Another reporter would displace the user's.
"use strict";

const { Readable } = require("stream");
const { begin, describe } = require("./record.cjs");

function install() {
  const isChild = Boolean(process.env.NODE_TEST_CONTEXT);
  const startsChildren = process.execArgv.includes("--test") && !isChild;
  if (startsChildren && !/test-isolation[= ]none/.test(process.execArgv.join(" "))) {
    const record = begin();
    if (record) record.finish(); // it has run, even if it finds no file
    return;
  }
  let run = isChild ? start(process.argv[1]) : undefined;
  onTestsStream((stream) => {
    run = run || start("");
    if (run) run.listen(stream);
  });
}

function start(file) {
  const record = begin(file);
  return record && new Run(record);
}

// Node does not export the stream of events that reporters read. Its constructor sets this property.
function onTestsStream(listener) {
  Object.defineProperty(Readable.prototype, "_readableState", {
    configurable: true,
    get() {},
    set(value) {
      const ordinary = { value, writable: true, enumerable: true, configurable: true };
      Object.defineProperty(this, "_readableState", ordinary);
      if (this.constructor && this.constructor.name === "TestsStream") listener(this);
    },
  });
}

class Run {
  constructor(record) {
    this.record = record;
    this.parents = [];
    this.isRunning = false;
    process.on("uncaughtExceptionMonitor", (error) => {
      this.crash = this.crash || describe(error);
    });
    record.finishAtExit((code) => {
      if (this.isRunning || (!record.failures && (code || process.exitCode))) record.endedEarly(this.crash);
    });
  }

  listen(stream) {
    const emit = stream.emit;
    const run = this;
    this.isRunning = true;
    stream.emit = function (event, data) {
      try {
        run.note(event, data);
      } catch (error) {
        run.record.endedEarly(describe(error));
      }
      return emit.apply(this, arguments);
    };
  }

  note(event, test) {
    if (event === "test:start") {
      this.parents.length = test.nesting;
      this.parents.push(test);
    } else if (event === "test:plan" && test.nesting === 0) {
      this.isRunning = false;
    } else if (event === "test:pass" || event === "test:fail") {
      this.add(test, event === "test:pass");
    }
  }

  add(test, hasPassed) {
    const path = [...this.parents.slice(0, test.nesting), test];
    const file = this.record.file || path[0].file || process.argv[1];
    const name = path.map((each) => each.name).join(" > ");
    const { error, type } = test.details || {};
    const isSkipped = [test.skip, test.todo].some((mark) => mark !== undefined && mark !== false);
    if (isSkipped) {
      this.record.add(file, name, "skipped");
    } else if (hasPassed) {
      if (type !== "suite") this.record.add(file, name, "passed");
    } else if (type !== "suite" || error.failureType !== "subtestsFailed") {
      this.record.add(file, name, "failed", describe(error.cause || error));
    }
  }
}

module.exports = { install };
