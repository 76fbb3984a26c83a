PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

.PHONY: setup run test lint check learning bench gpu

setup: $(READY)

# A machine with no NVIDIA driver gets the versions that CI uses, which include a small build of torch.
$(READY): pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet $(if $(shell command -v nvidia-smi),,-c constraints.txt) -e '.[dev]'
	touch $@

run: setup
	$(BIN)/evoq $(or $(ARGS),run eq)

test: setup
	$(BIN)/pytest -n 2 --dist worksteal $(ARGS)

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

check: test lint

learning: setup
	$(BIN)/python -m benchmarks.learning $(ARGS)

bench: setup
	$(BIN)/python -m pip install --quiet -e '.[peers]'
	$(BIN)/python -m benchmarks $(ARGS)

gpu: setup
	PATH="$(CURDIR)/$(BIN):$$PATH" benchmarks/gpu.sh
