"""The names in a run's folder. docs/runs.md says what each file holds."""

import re

VERSION = 1

MANIFEST = "run.json"
CONFIG = "config.toml"
STATUS = "status.json"
LOCK = "lock"
STOP = "stop"
LOG = "log.txt"
INPUTS = "inputs.safetensors"
CHECKPOINT = "checkpoint.safetensors"
CHAMPION = "champion.safetensors"
METRICS = "metrics"
SNAPSHOTS = "snapshots"
PARTIAL = ".partial"
"""A folder for files being written. Nothing in it counts."""

MAIN_STREAM = "progress"

STUDY = "study"
"""The method of a study's own folder, which is a run with these files as well."""
ROSTER = "study.json"
PLAN = "study-plan.json"
REPORT = "report.md"

FILES = (CHECKPOINT, CHAMPION, INPUTS, LOG, STOP, STATUS, CONFIG, LOCK, MANIFEST)
"""In the order of removal: while the manifest lasts, an interrupted removal can be repeated."""

FOLDERS = {METRICS: re.compile(r"\w+\.jsonl"), SNAPSHOTS: re.compile(r"[0-9]+\.safetensors")}


def stream_file(stream: str) -> str:
    return f"{METRICS}/{stream}.jsonl"


def snapshot_file(done: int) -> str:
    return f"{SNAPSHOTS}/{done:06}.safetensors"
