// Record a run of Jest. Another reporter would displace the default one, so this reads Jest's totals.
"use strict";

const { createRequire } = require("module");
const { begin, describe } = require("./record.cjs");

const OUTCOMES = { passed: "passed", failed: "failed" }; // the rest are pending, todo or disabled

let isInstalled = false;

// `folder` is that of @jest/core, which has not yet loaded the packages that it depends on.
function install(folder) {
  if (isInstalled) return;
  isInstalled = true;
  const load = createRequire(`${folder}/index.js`);
  let run;

  replaceExport(load, "@jest/test-result", "makeEmptyAggregatedTestResult", (makeEmpty) => () => {
    const totals = makeEmpty();
    if (run) run.totals.push(totals);
    return totals;
  });

  replaceExport(load, "jest-config", "readConfigs", (readConfigs) => (argv, ...rest) => {
    if (run && run.totals.length) run.finish(); // a script runs Jest once more
    const runsNoTests = argv.listTests || argv.showConfig || argv.clearCache;
    const record = runsNoTests ? undefined : begin();
    if (!record) return readConfigs(argv, ...rest);
    try {
      run = new Run(record, load("..").SearchSource);
    } catch (error) {
      record.discard(); // this version of Jest is not known
      return readConfigs(argv, ...rest);
    }
    if (record.keepGoing) argv = Object.assign({}, argv, { bail: 0 });
    const configs = readConfigs(argv, ...rest);
    Promise.resolve(configs).catch((error) => record.endedEarly(describe(error)));
    return configs;
  });
}

// The exports are read-only, so the module gets a copy of them.
function replaceExport(load, name, key, wrap) {
  const exported = load(name);
  const properties = Object.getOwnPropertyDescriptors(exported);
  properties[key] = { value: wrap(exported[key]), enumerable: true };
  load.cache[load.resolve(name)].exports = Object.defineProperties({}, properties);
}

class Run {
  constructor(record, SearchSource) {
    this.record = record;
    this.totals = [];
    this.filesFound = undefined;
    const search = SearchSource.prototype.getTestPaths;
    const run = this;
    SearchSource.prototype.getTestPaths = async function (...args) {
      const found = await search.apply(this, args);
      run.filesFound = (run.filesFound || 0) + found.tests.length;
      return found;
    };
    record.finishAtExit(() => this.addResults());
  }

  finish() {
    if (this.record.isFinished) return;
    this.addResults();
    this.record.finish();
  }

  addResults() {
    const record = this.record;
    let isComplete = this.filesFound === 0;
    for (const totals of this.totals.filter((each) => each.numTotalTestSuites)) {
      totals.testResults.forEach((file) => addFile(record, file));
      isComplete = totals.testResults.length >= totals.numTotalTestSuites || this.hasBailed(totals);
    }
    if (!isComplete) record.endedEarly();
  }

  hasBailed(totals) {
    return !this.record.keepGoing && totals.numFailedTests > 0 && Boolean(process.exitCode);
  }
}

function addFile(record, file) {
  for (const test of file.testResults) {
    const name = [...test.ancestorTitles, test.title].join(" > ");
    record.add(file.testFilePath, name, OUTCOMES[test.status] || "skipped", test.failureMessages.join("\n"));
  }
  if (file.testExecError) {
    const message = String(file.failureMessage || describe(file.testExecError));
    record.add(file.testFilePath, "", "broken", message.replace(/^[^]*?Test suite failed to run/, ""));
  }
}

module.exports = { install };
