#!/usr/bin/env bash
# Runs benchmarks/gpu.py from a bare checkout, with the python on PATH and no network. Wheels in $WHEELS,
# or else in .wheels, come before that python's own packages for this call alone.
set -eu
shopt -s nullglob
cd "$(dirname "$0")/.."
python=$(command -v python || command -v python3)
unpacked=$(mktemp -d)
trap 'rm -rf "$unpacked"' EXIT
for wheel in "${WHEELS:-.wheels}"/*.whl; do
    "$python" -m zipfile -e "$wheel" "$unpacked"
done
export PYTHONPATH="$PWD:$unpacked${PYTHONPATH:+:$PYTHONPATH}"
"$python" -m benchmarks.gpu "$@"
