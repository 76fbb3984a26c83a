#!/usr/bin/env bash
# Everything that needs an NVIDIA card, in one call: the start-up check, the CUDA tests, then memory and speed.
# It runs from a bare checkout with the python on PATH, which needs evoq's dependencies, pytest and a CUDA
# build of JAX with optax. A step that fails does not keep the later ones from running.
set -u
cd "$(dirname "$0")/.."
export PYTHONPATH="$PWD${PYTHONPATH:+:$PYTHONPATH}"
if [ -n "${WHEELS:-}" ]; then  # a folder of wheels, for what an offline machine lacks
    extra=$(mktemp -d)
    python -m pip install --quiet --no-index --no-deps --target "$extra" "$WHEELS"/*.whl
    PYTHONPATH="$PYTHONPATH:$extra"
fi
status=0
python -m evoq doctor || status=1
python -m pytest -q tests/cuda -m cuda || status=1
python -m benchmarks.kernels --device cuda || status=1
exit $status
