PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
OLD_TRITON := 3.6.0
WHEELS_FOR ?= --python-version 3.12 --platform manylinux2014_x86_64 --platform manylinux_2_28_x86_64

.PHONY: setup run test old-triton lint check docs learning bench wheels gpu gpu-timing gpu-peer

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

# GPU servers often have the oldest Triton that evoq allows, which brings another assembler.
old-triton: setup .triton/$(OLD_TRITON)/.ready
	PYTHONPATH="$(CURDIR)/.triton/$(OLD_TRITON)" EXPECTED_TRITON=$(OLD_TRITON) \
		$(BIN)/pytest -n 2 --dist worksteal tests/learning/cuda/test_compile.py $(ARGS)

.triton/%/.ready: | $(READY)
	$(BIN)/python -m pip install --quiet --no-deps --no-compile --upgrade --target $(@D) triton==$*
	touch $@

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

check: test lint

docs: setup
	$(BIN)/python docs/generate.py

learning: setup
	$(BIN)/python -m benchmarks.learning $(ARGS)

bench: setup
	$(BIN)/python -m pip install --quiet -e '.[peers]'
	$(BIN)/python -m benchmarks $(ARGS)

# What a server with the usual scientific packages lacks. Run this where there is a network.
wheels: DOWNLOAD = $(PYTHON) -m pip download --quiet --only-binary :all: $(WHEELS_FOR) -c constraints.txt
wheels:
	rm -f .wheels/*.whl
	$(DOWNLOAD) --dest .wheels pydantic tomli-w
	$(DOWNLOAD) --dest .wheels --no-deps typer annotated-doc shellingham

# These use the python on PATH, and need neither .venv nor a network.
gpu:
	benchmarks/gpu.sh $(ARGS)

gpu-timing gpu-peer:
	benchmarks/gpu.sh --part $(@:gpu-%=%) $(ARGS)
