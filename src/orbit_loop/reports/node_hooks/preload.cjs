// Every Node process of a check loads this. It leaves no frame in any stack trace, and it never throws.
"use strict";

function attempt(action) {
  try {
    action();
  } catch (error) {
    // The tests stay unknown, and the command runs as it would have.
  }
}

attempt(function () {
  if (!process.env.ORBIT_REPORTS || !require("worker_threads").isMainThread) return;
  attempt(() => require("./node-test.cjs").install());
  attempt(() => require("./vitest.cjs").install());

  // Node calls this function with a module's folder just before it runs the module.
  const Module = require("module");
  const lookUpPaths = Module._nodeModulePaths;
  Module._nodeModulePaths = function (folder) {
    if (/\/@jest\/core\/build$/.test(folder)) attempt(() => require("./jest.cjs").install(folder));
    if (/\/mocha\/lib$/.test(folder)) attempt(() => require("./mocha.cjs").install(folder));
    return lookUpPaths.apply(this, arguments);
  };
});
