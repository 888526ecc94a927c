# Each target sets up what it needs in .venv. Building takes Rust, a C compiler and Python 3.11+.
PYTHON ?= python3
VENV := .venv
BIN := $(abspath $(VENV))/bin
export PYO3_PYTHON := $(BIN)/python

RUST_SOURCES := Cargo.toml Cargo.lock $(shell find src -name '*.rs' -o -name Cargo.toml)

.PHONY: install demo test lint bench accuracy dist

install: $(VENV)/installed

demo: install
	$(BIN)/depthcall demo -o demo --force

test: $(VENV)/test-tools
	cargo test --release --locked --workspace --exclude depthcall-bindings
	$(BIN)/pytest

lint: $(VENV)/lint-tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- -D warnings

# The wheel is built from the sdist, which shows that the sdist is whole.
dist: $(VENV)/dist-tools
	rm -rf dist
	CARGO_TARGET_DIR=$(abspath target) $(BIN)/maturin build --sdist --locked --out dist

# Needs samtools, mosdepth, GNU time and R with DNAcopy and ASCAT. PARTS='cells text' runs only those parts.
bench: install
	$(BIN)/python benches/headline.py $(PARTS)

# DEPTHCALL_DATA names the folder of real data. CASES='bulk cells/k562' runs only those, and SEEDS='1 2' more draws.
accuracy: install
	$(if $(CASES),,cd benches && for script in accuracy/*_*[a-z].py; do $(BIN)/python -m accuracy.$$(basename $$script .py); done)
	cd benches && $(BIN)/python -m accuracy $(CASES) --seeds $(or $(SEEDS),1)

$(VENV)/pyvenv.cfg:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --upgrade 'pip>=25.1'

$(VENV)/installed: pyproject.toml $(RUST_SOURCES) | $(VENV)/pyvenv.cfg
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/%-tools: $(VENV)/installed
	$(BIN)/pip install --quiet --group $*
	touch $@
