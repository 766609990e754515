// The record of one run, in the format that reports/hooks.py reads.
"use strict";

// Taken now, because tests replace the functions of `fs`.
const { appendFileSync, existsSync, unlinkSync } = require("fs");
const path = require("path");

const ENDED_EARLY = "The test runner ended before it had run every test.";
const DETAILED_FAILURES = 1000; // the rest get a line each, so that the record stays small
const RUNNER_FRAME = /^\s+at .*(?:node_modules\/|node:|\(<anonymous>\)|\(index \d+\))/;
const HALF_A_PAIR = /[\ud800-\udfff]/gu;

class Record {
  // `file` is the one that this process runs, if it runs only one.
  constructor(folder, file) {
    this.keepGoing = existsSync(path.join(folder, "keep-going"));
    this.failures = 0;
    this.tests = [];
    this.file = file;
    this.path = path.join(folder, "records", `node-${process.pid}-${process.hrtime().join("")}`);
    this.write([[file, "", "broken", ENDED_EARLY]]);
    this.hidden = hideRequest(folder);
  }

  add(file, name, outcome, message = "") {
    if (outcome === "failed" || outcome === "broken") {
      this.failures += 1;
      message = shorten(message, this.failures <= DETAILED_FAILURES);
    }
    const fields = [file || "", name, outcome, message];
    this.tests.push(fields.map((text) => String(text).replace(HALF_A_PAIR, "?")));
  }

  endedEarly(reason) {
    this.add(this.file, "", "broken", reason || ENDED_EARLY);
  }

  // Runners leave through process.exit, so the end of the process is the one moment that they all reach.
  finishAtExit(complete) {
    process.on("exit", (code) => {
      if (this.isFinished) return;
      try {
        complete(code);
        this.finish();
      } catch (error) {
        this.discard();
      }
    });
  }

  finish() {
    this.write(this.tests);
    this.close();
  }

  discard() {
    try {
      unlinkSync(this.path);
    } catch (error) {
      // A record that stays says that the run is broken, which is safe.
    }
    this.close();
  }

  close() {
    this.isFinished = true;
    Object.assign(process.env, this.hidden);
  }

  write(tests) {
    try {
      appendFileSync(this.path, JSON.stringify(tests) + "\n");
    } catch (error) {
      // The command must not fail for the sake of its report.
    }
  }
}

// Returns nothing inside a test, where the request is hidden.
function begin(file = "") {
  const folder = process.env.ORBIT_REPORTS;
  return folder ? new Record(folder, file) : undefined;
}

// Give the tests the environment that the user gave them, so that a runner they start does not report.
function hideRequest(folder) {
  const without = (list) => list.split(":").filter((entry) => !entry.startsWith(folder + "/")).join(":");
  const restorers = {
    ORBIT_REPORTS: () => "",
    PATH: without,
    PYTHONPATH: without,
    NODE_OPTIONS: (options) => options.split(` --require "${folder}/node/preload.cjs"`).join(""),
  };
  const hidden = {};
  for (const name of Object.keys(restorers)) {
    const value = process.env[name];
    const restored = value && restorers[name](value);
    if (restored === value) continue;
    hidden[name] = value;
    if (restored) process.env[name] = restored;
    else delete process.env[name];
  }
  return hidden;
}

function shorten(message, isDetailed) {
  if (!isDetailed) return message.trim().slice(0, 200).split("\n")[0];
  const lines = message.split("\n").filter((line) => !RUNNER_FRAME.test(line) && !line.includes(__dirname));
  const text = lines.join("\n");
  return text.length > 6000 ? `${text.slice(0, 4000)}\n…\n${text.slice(-2000)}` : text;
}

// What went wrong, and then where.
function describe(error) {
  try {
    if (!error || typeof error.message !== "string") return String(error);
    const stack = String(error.stack || "").split("\n");
    // The place of a syntax error is the first line of its stack, and not a frame.
    const places = stack.filter((line, index) => /^\s+at /.test(line) || (!index && /^\S+:\d+$/.test(line)));
    return [`${error.name || "Error"}: ${error.message}`, error.diff, ...places].filter(Boolean).join("\n");
  } catch (failure) {
    return "The test threw a value that cannot be shown.";
  }
}

module.exports = { begin, describe };
