PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
VOICE_VENV ?= $(HOME)/.cache/zhaoban/voice-venv

.PHONY: demo test test-voice lint chaos bench soak

demo: $(VENV)/.with-product
	@exec $(BIN)/zhaoban demo

test: $(VENV)/.with-dev
	PYTHONDONTWRITEBYTECODE= $(BIN)/pytest --numprocesses auto --dist loadfile --no-loadscope-reorder

# Several GB, so it has an environment of its own. Whisper's dependencies would add a GPU compiler.
test-voice:
	test -x $(VOICE_VENV)/bin/pip || $(PYTHON) -m venv $(VOICE_VENV)
	$(VOICE_VENV)/bin/pip install --quiet torch==2.13.0
	$(VOICE_VENV)/bin/pip install --quiet --editable '.[dev,voice]' 'misaki[zh]==0.9.4' onnxruntime more-itertools
	$(VOICE_VENV)/bin/pip install --quiet --no-deps openai-whisper==20250625
	HF_HUB_DISABLE_TELEMETRY=1 $(VOICE_VENV)/bin/pytest --quiet --capture=tee-sys tests/voice/with_funasr.py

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

soak: $(VENV)/.with-dev
	$(BIN)/python -m benchmarks.soak

bench: $(VENV)/.with-dev $(VENV)/.with-bench
	$(BIN)/python -m benchmarks

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "照办需要 Python 3.11 或更新的版本，可以这样指定：make demo PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.with-product: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	@touch $@

$(VENV)/.with-%: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[$*]'
	@touch $@
