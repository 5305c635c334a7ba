PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin

.PHONY: demo test lint chaos bench

demo: $(VENV)/.with-product
	@exec $(BIN)/zhaoban demo

test: $(VENV)/.with-dev
	$(BIN)/pytest

lint: $(VENV)/.with-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

chaos: $(VENV)/.with-dev
	$(BIN)/python -m benchmarks.chaos --database sqlite
	$(BIN)/python -m benchmarks.chaos --database postgresql
	$(BIN)/python -m benchmarks.chaos --runs 360 --break claim
	$(BIN)/python -m benchmarks.chaos --runs 360 --break ledger

bench: $(VENV)/.with-dev $(VENV)/.with-bench
	$(BIN)/python -m benchmarks.engine
	$(BIN)/python -m benchmarks.understanding
	$(BIN)/python -m benchmarks.reports

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "照办需要 Python 3.11 或更新的版本，可以这样指定：make demo PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.with-product: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	@touch $@

$(VENV)/.with-%: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[$*]'
	@touch $@
