"""Both commands work when evoq is installed away from its checkout."""

import json
import shutil
import subprocess
import sys
import sysconfig
import venv
from importlib.util import find_spec
from pathlib import Path

import pytest

from tests.tui.terminal import Terminal

PROJECT = Path(__file__).parents[2]
# With the build back end at hand, nothing is fetched.
PIP_OPTIONS = ["--quiet", "--no-deps", *["--no-build-isolation"] * bool(find_spec("hatchling"))]


def call(*words):
    result = subprocess.run([str(word) for word in words], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


def source_in(folder):
    """What a clone would hold."""
    for name in ("evoq", "tui"):
        shutil.copytree(PROJECT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(PROJECT / name, folder)
    return folder


def wheel(source):
    call(sys.executable, "-m", "pip", "wheel", *PIP_OPTIONS, "--wheel-dir", "wheels", source)
    return next(Path("wheels").glob("*.whl"))


def git_url(source):
    identity = "-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"
    for words in (["init"], ["add", "."], [*identity, "commit", "-m", "all"]):
        call("git", "-C", source, *words)
    return f"git+{source.as_uri()}"


@pytest.mark.parametrize("form", [wheel, git_url])
def test_installed(form, tmp_path, study):
    home, source = tmp_path / "env", source_in(tmp_path / "source")
    venv.create(home, symlinks=True)
    # It borrows our libraries. Their .pth files, and so the checkout, are not read.
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": str(home)}))
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    call(home / "bin/python", "-m", "pip", "install", *PIP_OPTIONS, "--ignore-installed", form(source))
    shutil.rmtree(source)

    where = call(home / "bin/python", "-c", "import evoq, tui; print(evoq.__file__); print(tui.__file__)")
    assert all(Path(line).is_relative_to(packages) for line in where.splitlines())
    assert len(json.loads(call(home / "bin/evoq", "list", "--json"))) == 6
    with Terminal(command=[home / "bin/evoq-tui"]) as terminal:
        terminal.expect("Fitness by episode")
        terminal.press("4")
        terminal.expect("π/2")
        terminal.press("q")
        assert terminal.end() == 0
