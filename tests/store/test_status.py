import json

import pytest

from evoq.store.liveness import read_status
from evoq.store.status import Completion, Scores, SlurmJob, Status

WHOLE = Status(
    status="finished",
    updates=7,
    progress=Completion(done=3, total=4),
    champion=Scores(fitness=-1.5, held_out=-2.5),
    job=SlurmJob(name="evoq-1", place=2, folder="/runs/a"),
)


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ({"later": [1]}, {}),
        ({"updates": "7"}, {"updates": 0}),
        ({"progress": 3}, {"progress": Completion()}),
        ({"champion": {"fitness": "x", "held_out": -2.5, "later": 1}}, {"champion": Scores(held_out=-2.5)}),
        ({"job": {"name": "evoq-1"}}, {"job": None}),
    ],
)
def test_a_damaged_or_newer_entry_spoils_no_other(tmp_path, written, read):
    (tmp_path / "status.json").write_text(json.dumps(WHOLE.model_dump() | written))
    assert read_status(tmp_path) == WHOLE.model_copy(update=read)
