PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
LOWEST := $(VENV)-lowest

.PHONY: demo test test-slow test-lowest test-histories test-peers test-datasets test-programs test-servers test-hosts test-hub lint docs bench

demo: $(VENV)/has-core
	$(BIN)/dask-al demo

test: $(VENV)/has-test
	$(BIN)/pytest --numprocesses 2 --dist loadfile

test-slow: $(VENV)/has-test
	$(BIN)/pytest --numprocesses 2 -m slow

test-lowest: $(LOWEST)/has-test
	$(LOWEST)/bin/pytest --numprocesses 2 --dist loadfile

HISTORIES ?= 150
test-histories: $(VENV)/has-test
	DASK_AL_HISTORIES=$(HISTORIES) $(BIN)/pytest --numprocesses 2 tests/store/test_histories.py

test-peers: $(VENV)/has-peers
	$(BIN)/pytest -m peers

# DASK_AL_DATA names the folder with the public data sets; see docs/background/development.md.
test-datasets: $(VENV)/has-test
	$(BIN)/pytest --numprocesses 2 -m datasets

test-programs: $(VENV)/has-test
	$(BIN)/pytest -m "browser or office"

test-servers: $(VENV)/has-servers
	$(BIN)/pytest -m servers

test-hosts: $(VENV)/has-servers
	$(BIN)/pytest -m hosts

test-hub: $(VENV)/has-servers
	$(BIN)/pytest -m hub

lint: $(VENV)/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/has-docs
	$(BIN)/sphinx-build --fail-on-warning --fresh-env --quiet docs build/docs

bench: $(VENV)/has-bench
	$(BIN)/python -m benchmarks $(ONLY)

# pip cannot choose the lowest versions. The second install keeps what the first one chose.
$(LOWEST)/has-test: pyproject.toml
	$(PYTHON) -m venv $(LOWEST)
	$(LOWEST)/bin/python -m pip install --quiet uv
	$(LOWEST)/bin/uv pip install --quiet --python $(LOWEST) --upgrade --resolution lowest-direct \
		--only-binary :all: --compile-bytecode --requirements pyproject.toml
	$(LOWEST)/bin/python -m pip install --quiet --editable ".[test]"
	@touch $@

$(VENV)/has-core: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

$(VENV)/has-test $(VENV)/has-peers $(VENV)/has-servers $(VENV)/has-lint $(VENV)/has-docs $(VENV)/has-bench: $(VENV)/has-%: $(VENV)/has-core
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	@touch $@
