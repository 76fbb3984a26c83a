import shutil
import sys
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def _own_code(runs, monkeypatch):
    shutil.copy(Path(__file__).with_name("own_code.py"), runs.parent)
    monkeypatch.setattr(sys, "path", list(sys.path))
