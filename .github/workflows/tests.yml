name: Tests
on:
  push: {branches: [main]}
  pull_request:
permissions: {contents: read}
jobs:
  tests:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    defaults:
      run: {shell: bash}
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with: {python-version: "3.11"}
      - if: runner.os == 'macOS'
        run: brew install libomp  # for XGBoost and LightGBM
      - run: python -m pip install --editable ".[dev]"
      # With CI set, a test fails where it would skip for want of a browser or a large library.
      - run: CI= python -m pytest -n auto --dist loadfile --ignore tests/libraries
