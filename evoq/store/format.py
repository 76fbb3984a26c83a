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
STREAMS = (MAIN_STREAM, "lifetime", "pupils", "species")
"""All that methods write. Any other file in METRICS is the user's."""

STUDY = "study"
"""The method of a study's own folder, which is a run with these files as well."""
ROSTER = "study.json"
PLAN = "study-plan.json"
REPORT = "report.md"
REPORT_FILES = "report_files"

FILES = (CHECKPOINT, CHAMPION, INPUTS, LOG, STOP, STATUS, CONFIG, LOCK, MANIFEST)
"""In the order of removal: while the manifest lasts, an interrupted removal can be repeated."""

FOLDERS = {
    METRICS: re.compile(rf"({'|'.join(STREAMS)})\.jsonl"),
    SNAPSHOTS: re.compile(r"([0-9]{6}|[1-9][0-9]{6,})\.safetensors"),
}
"""The names of evoq's own files in each inner folder."""


def stream_file(stream: str) -> str:
    return f"{METRICS}/{stream}.jsonl"


def snapshot_file(done: int) -> str:
    return f"{SNAPSHOTS}/{done:06}.safetensors"
