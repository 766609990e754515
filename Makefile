PYTHON ?= python3
BIN := .venv/bin
# The real components that `make test-real` drives. Change a version here and nowhere else.
NPM_TOOLS := @anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.4 @google/gemini-cli@0.72.0 opencode-ai@1.19.5 \
	pnpm@10.34.11 @yarnpkg/cli-dist@4.19.0 jest@30.5.2 vitest@4.1.12 mocha@11.8.0 bun@1.3.11
CONDA_TOOLS := temporalio-cli=1.7.0 uv=0.12.21 postgresql=18.6 actionlint=1.7.12 deno=2.8.0 cargo-nextest=0.9.132
# In a prefix of their own, so that the other tests keep the system's toolchains.
COMPILERS := go-nocgo=1.26.3 rust=1.96.0 maven=3.9.16 openjdk=21 cmake=4.4.4
MUTATION_TOOLS := mutmut==3.10.0 libcst==1.10.0
JOBS ?= 1

.PHONY: demo test test-slow test-real test-confinement soak mutation lint lint-workflow bench

demo: $(BIN)/orbit
	$(BIN)/orbit demo

test: .venv/installed
	$(BIN)/pytest -q -n auto -m "not slow and not real"

test-slow: .venv/installed
	$(BIN)/pytest -q -n auto -m "slow and not real"

test-real: .venv/installed .tools/installed .tools/compilers/installed
	$(BIN)/pytest -q -n auto -m real

# As a user who is not root, with HOME outside temp space, under both bubblewrap and Landlock.
test-confinement: .venv/installed
	ALL_SANDBOXES=1 $(BIN)/python -m tests.support.machines ordinary-user \
		$(BIN)/pytest -q -n auto -p no:cacheprovider -m "confinement and not real"

# A crash at every point, 500 random kills, and a kill and a full disk at each effect of `merge` and `clean`.
# `make test-slow` runs a sample.
soak: .venv/installed
	SOAK=1 $(BIN)/pytest -q -n auto tests/runner/test_crashes.py tests/workspace/test_merge_transaction.py

# Prints each fault in core/ that tests/core misses. `MODULES=decide` narrows it, and `JOBS=2` uses two cores.
mutation: .tools/mutation/installed
	.tools/mutation/bin/python -m benchmarks.mutation --jobs $(JOBS) $(MODULES)

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

lint-workflow: .tools/installed
	.tools/conda/bin/actionlint

bench: .venv/installed .tools/installed
	$(BIN)/python -m benchmarks

$(BIN)/orbit: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -q -c requirements-dev.txt -e .

.venv/installed: $(BIN)/orbit requirements-dev.txt
	$(BIN)/python -m pip install -q -r requirements-dev.txt
	touch $@

.tools/installed: Makefile
	micromamba create -q -y -p $(CURDIR)/.tools/conda -c conda-forge $(CONDA_TOOLS)
	npm install --prefix .tools --no-audit --no-fund --no-package-lock $(NPM_TOOLS)
	touch $@

.tools/compilers/installed: Makefile
	micromamba create -q -y -p $(CURDIR)/.tools/compilers -c conda-forge $(COMPILERS)
	touch $@

.tools/mutation/installed: Makefile pyproject.toml requirements-dev.txt
	$(PYTHON) -m venv .tools/mutation
	.tools/mutation/bin/python -m pip install -q -c requirements-dev.txt $(MUTATION_TOOLS) hypothesis pytest -e .
	touch $@
