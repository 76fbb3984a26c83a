"""Run benchmarks by name, or all of those that time things: `python -m benchmarks kernels commands`."""

import platform
import subprocess
import sys

from evoq.devices.hardware import core_count

TIMED = [
    "kernels",
    "bellman",
    "commands",
    "scale",
    "neat",
    "analysis",
    "using",
    "own_task",
    "simulators",
    "tuning",
    "transfer",
    "finding",
    "console",
]

print(f"{core_count()} cores, {platform.machine()}, Python {platform.python_version()}\n", flush=True)
failed = False
for name in sys.argv[1:] or TIMED:
    print(f"## {name}\n", flush=True)
    failed |= subprocess.run([sys.executable, "-m", f"benchmarks.{name}"]).returncode != 0
sys.exit(failed)
