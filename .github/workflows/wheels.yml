# Builds the wheels and the source archive, and tries each on a clean Python.
# Not yet run: actionlint has checked this file, but GitHub has never executed it.
name: wheels

on:
  push:
    tags: ["v*"]
  pull_request:
    paths: [".github/workflows/wheels.yml", "Cargo.lock", "pyproject.toml"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    name: ${{ matrix.name }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        include:
          - { name: linux-x86_64, runner: ubuntu-24.04, command: build }
          - { name: linux-aarch64, runner: ubuntu-24.04-arm, command: build }
          - { name: macos-x86_64, runner: macos-15-intel, command: build }
          - { name: macos-arm64, runner: macos-15, command: build }
          - { name: source, runner: ubuntu-24.04, command: sdist }
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      # One abi3 wheel serves this Python and every later one.
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: PyO3/maturin-action@v1
        with:
          command: ${{ matrix.command }}
          args: --out dist ${{ matrix.command == 'build' && '--release --locked' || '' }}
          # The glibc that NumPy's wheels need.
          manylinux: "2_28"
      - name: Run the demo outside the checkout
        working-directory: ${{ runner.temp }}
        run: |
          python -m venv clean
          clean/bin/pip install "$GITHUB_WORKSPACE"/dist/*
          clean/bin/depthcall demo -o demo
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.name }}
          path: dist
          if-no-files-found: error
