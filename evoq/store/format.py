"""The names in a run's folder. docs/runs.md says what each file holds."""

import re

VERSION = 1

MANIFEST = "run.json"
CONFIG = "config.toml"
STATUS = "status.json"
LOCK = "lock"
STOP = "stop"
LOG = "log.txt"
REPAIRS = "repairs.json"
ANNOTATIONS = "annotations.json"
ANNOTATIONS_DRAFT = ".annotations.new"
ANNOTATIONS_LOCK = ".annotations.lock"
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

LAST_SETTINGS = {
    "eq": "rate_spread",
    "ddpg": "time_limit_terminal",
    "td3": "target_noise_limit",
    "ga": "fitness_episodes",
    "neat": "target_species",
    "neatq": "baldwin_episodes",
    "qlearning": "fitness_episodes",
    "teach": "large_episodes",
    "import": "group",
}
"""What a whole CONFIG ends with, in a run whose manifest has no copy of its settings."""

STUDY = "study"
"""The method of a study's own folder, which is a run with these files as well."""
STUDY_MANIFEST = "study.json"
PLAN = "study-plan.json"
REPORT = "report.md"
REPORT_FILES = "report_files"

FILES = (
    *(CHECKPOINT, CHAMPION, INPUTS, REPAIRS, ANNOTATIONS, ANNOTATIONS_DRAFT, ANNOTATIONS_LOCK),
    *(LOG, STOP, STATUS, CONFIG, LOCK, MANIFEST),
)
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
