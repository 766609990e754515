name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        # On Ubuntu nothing is installed, so the tests run under Landlock, as on a stock machine.
        os: [ubuntu-24.04, macos-15]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Install the GNU tools that the scripted agents use
        if: runner.os == 'macOS'
        run: |
          brew install coreutils gnu-sed util-linux
          prefix="$(brew --prefix)/opt"
          printf '%s\n' "$prefix/coreutils/libexec/gnubin" "$prefix/gnu-sed/libexec/gnubin" \
            "$prefix/util-linux/bin" >> "$GITHUB_PATH"
      - run: make test test-slow
