// Record a run of Vitest. Another reporter would displace the user's, so this reads Vitest's state.
"use strict";

const fs = require("fs");
const path = require("path");
const { pathToFileURL } = require("url");
const { begin, describe } = require("./record.cjs");

const RUNS_NO_TESTS = /^(?:-h|--help|-v|--version|list|init|bench|--clearCache)$/;
const END_EVENTS = ["onTestRunEnd", "onFinished"]; // the second until Vitest 3

function install() {
  const script = fs.realpathSync(process.argv[1]);
  if (!script.endsWith("/vitest/vitest.mjs") || process.argv.some((word) => RUNS_NO_TESTS.test(word))) return;
  const chunks = path.join(path.dirname(script), "dist", "chunks");
  const names = fs.readdirSync(chunks).filter((name) => name.startsWith("cli-api."));
  const record = names.length === 1 && begin();
  if (!record) return;

  const run = {};
  record.finishAtExit(() => {
    if (!run.isHooked) throw new Error("This version of Vitest is not known.");
    if (run.vitest) addResults(record, run.vitest);
    if (!run.hasEnded && !run.foundNoFiles) record.endedEarly();
  });
  // The command imports the same file later, so the class is hooked before its first use.
  import(pathToFileURL(path.join(chunks, names[0])))
    .then((chunk) => hook(Object.values(chunk).find((each) => each && each.name === "Vitest"), record, run))
    .catch(() => {});
}

function hook(Vitest, record, run) {
  const { start, report } = Vitest.prototype;
  if (!start || !report) return;
  Vitest.prototype.start = function (...args) {
    run.vitest = this;
    if (record.keepGoing) {
      for (const project of [this, ...(this.projects || [])]) project.config.bail = 0;
    }
    const started = start.apply(this, args);
    started.catch((error) => {
      run.foundNoFiles = Boolean(error) && error.code === "VITEST_FILES_NOT_FOUND";
      if (!run.foundNoFiles) record.endedEarly(describe(error));
    });
    return started;
  };
  Vitest.prototype.report = function (event, ...args) {
    if (END_EVENTS.includes(event)) run.hasEnded = true;
    return report.call(this, event, ...args);
  };
  run.isHooked = true;
}

function addResults(record, vitest) {
  for (const file of vitest.state.getFiles()) {
    const project = file.projectName ? [`[${file.projectName}]`] : [];
    if (errorsOf(file)) record.add(file.filepath, "", "broken", errorsOf(file));
    for (const task of file.tasks) addTask(record, file.filepath, project, task, "");
  }
  for (const error of vitest.state.getUnhandledErrors()) {
    record.add(error && error.VITEST_TEST_PATH, "", "broken", describe(error));
  }
}

// `hookErrors` are those of the suites around the task.
function addTask(record, file, parents, task, hookErrors) {
  const names = [...parents, task.name];
  const state = task.result && task.result.state;
  const errors = errorsOf(task) || hookErrors;
  if (task.tasks) {
    for (const child of task.tasks) addTask(record, file, names, child, errors);
  } else if (errors && task.mode !== "todo") {
    record.add(file, names.join(" > "), "failed", errors);
  } else if (state === "pass") {
    record.add(file, names.join(" > "), task.fails ? "skipped" : "passed");
  } else if (state === "skip" || task.mode === "skip" || task.mode === "todo") {
    record.add(file, names.join(" > "), "skipped");
  } else if (!record.failures) {
    record.add(file, "", "broken", `The file ended before it had run ${names.join(" > ")}.`);
  }
}

// A test that passed on a retry keeps the errors of its earlier attempts.
function errorsOf(task) {
  if (!task.result || task.result.state !== "fail") return "";
  return (task.result.errors || []).map(describe).join("\n") || (task.tasks ? "" : "The test failed.");
}

module.exports = { install };
