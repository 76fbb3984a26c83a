"""Each page's code blocks run in order, in an empty folder.

A command is first parsed as it is written. It then runs here in the foreground on the CPU, with its settings
checked at full size and then made small. A study or a tuning is planned and checked, but not trained.
"""

import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from typer.main import get_command

import evoq
from evoq.cli.main import app
from evoq.config.resolve import validate
from evoq.jobs import executor
from evoq.store.ranking import BEST
from evoq.studies.api import Study
from evoq.studies.folder import study_folder
from evoq.studies.spec import make_plan
from evoq.studies.start import begin
from tests.docs.given import GIVEN, ONLY_PARSED
from tests.docs.pages import PAGES, ROOT, blocks, inline
from tui.main import main as open_console

MOST = {"population": 4, "elites": 1, "generations": 2, "episodes": 2, "first_episodes": 1, "assess_every": 1}
MOST |= {"episodes_per_generation": 8, "fitness_episodes": 2, "baldwin_episodes": 1, "pupils": 1}
MOST |= {"batch": 4, "replay": 500, "warmup": 0}
SMALLER_OPTIONS = {"--at": "1", "--episodes": "2"}
DROPPED_OPTIONS = ("--on", "--slurm", "--device")
COMMANDS = get_command(app).commands


def shrunk(values, most=MOST):
    return {name: min(int(value), most[name]) if name in most else value for name, value in values.items()}


class Planned(Study):
    """A study that has found nothing better than its first settings."""

    best, ranking = {}, []


def planned(plan, folder, *_):
    """Check the plan and make its folder. This machine may have too little memory for a paper's runs."""
    arms = [arm.model_copy(update={"settings": shrunk(arm.settings)}) for arm in plan.arms]
    teach = plan.teach and shrunk(plan.teach)
    plan = plan.model_copy(update={"on": "local", "device": "cpu", "arms": arms, "teach": teach})
    with begin(plan, folder).writer:
        (folder / BEST).touch()
    return Planned(folder)


@pytest.fixture(autouse=True)
def small(monkeypatch):
    create, changed_settings = executor.Executor.create, executor.changed_settings

    def created(self, settings, *arguments, **keywords):
        return create(self, validate(shrunk(settings.model_dump())), *arguments, **keywords)

    def lengthened(settings, changes):
        changed_settings(settings, changes)
        return changed_settings(settings, shrunk(changes, {"generations": 3, "episodes": 3}))

    monkeypatch.setattr(executor.Executor, "create", created)
    monkeypatch.setattr(executor, "changed_settings", lengthened)
    monkeypatch.setattr(
        "evoq.studies.api._carry_out",
        lambda plan, root, usual, *_: planned(plan, study_folder(root, plan, usual, None)),
    )
    monkeypatch.setattr("evoq.cli.study._carry_out", lambda *given: planned(*given) and (0, []))
    monkeypatch.setattr("evoq.cli.study._estimate", planned)
    monkeypatch.setattr("evoq.tasks.base.HELD_OUT", 20)
    monkeypatch.setattr(sys, "path", [*sys.path, str(Path.cwd())])


def parse(words):
    COMMANDS[words[0]].make_context(words[0], words[1:])


def in_the_foreground(words):
    """The command with at most three seeds, and without whatever sends it elsewhere."""
    words, kept = iter(words), []
    for word in words:
        if word in DROPPED_OPTIONS:
            next(words)
        elif word == "--seeds":
            first, last = map(int, next(words).split("-"))
            kept += [word, ",".join(map(str, sorted({first, first + 1, last})))]
        elif word in SMALLER_OPTIONS:
            kept += [word, next(words) and SMALLER_OPTIONS[word]]
        elif word != "--detach":
            kept.append(word)
    return [*kept, "--episodes", "2"] if kept[0] == "eval" else kept


class Reader:
    """Follows a page as a user would."""

    def __init__(self, cli, monkeypatch, capsys):
        self.cli, self.monkeypatch, self.capsys = cli, monkeypatch, capsys
        self.names = {"__name__": "__main__"}

    def follow(self, language, text, place):
        if named := re.match(r"# (\S+\.(?:py|toml))\n", text):
            self.save(Path(named[1]), text, place)
        elif language == "python":
            exec(compile(text, place, "exec"), self.names)
        elif language == "toml":
            Path("spec.toml").write_text(text, "utf-8")
            assert make_plan("spec.toml", None, None, {}, {}, Path("runs"), None).arms
        elif language in ("sh", "bash"):
            for line in text.replace("\\\n", " ").splitlines():
                self.type(line, place)
        else:
            assert language == "text", f"{place}: a block is sh, python, toml or text"

    def save(self, path, text, place):
        compile(text, place, "exec") if path.suffix == ".py" else tomllib.loads(text)
        if path.parts[0] != "evoq":  # tests/methods/test_adding.py runs those
            path.write_text(text, "utf-8")
            self.monkeypatch.delitem(sys.modules, path.stem, raising=False)

    def type(self, line, place):
        program, *words = shlex.split(line, comments=True) or [""]
        if program == "evoq":
            words, output = (words[:-2], words[-1]) if ">" in words else (words, None)
            parse(words)
            if "--name" in words:  # a page may show two ways to make one run
                shutil.rmtree(Path("runs", words[words.index("--name") + 1]), ignore_errors=True)
            if not any(part in line for part in ONLY_PARSED):
                result = self.cli(*in_the_foreground(words))
                assert result.status == 0, f"{place}: {line}\n{result.err}"
                if output:
                    Path(output).write_text(result.out, "utf-8")
        elif program == "evoq-tui":
            self.monkeypatch.setattr(sys, "argv", [program, *words])
            with pytest.raises(SystemExit):
                open_console()
            assert "this needs a terminal" in self.capsys.readouterr().err, f"{place}: {line}"
        elif program == "make":
            subprocess.run(["make", "--dry-run", *words], cwd=ROOT, check=True, capture_output=True)
        elif program in ("mkdir", "cd"):
            (Path.mkdir if program == "mkdir" else self.monkeypatch.chdir)(Path(*words))
        else:
            assert program in ("", "source", "tensorboard"), f"{place}: nothing checks {line}"


@pytest.mark.parametrize("page", [name for name, path in PAGES.items() if blocks(path)])
def test_a_pages_blocks_run(page, cli, monkeypatch, capsys):
    reader, waiting = Reader(cli, monkeypatch, capsys), list(GIVEN.get(page, []))
    for language, line, text in blocks(PAGES[page]):
        for given in [given for given in waiting if given[0] in text]:
            waiting.remove(given)
            reader.follow(*given[1:], "given.py")
        reader.follow(language, text, f"{page}.md, from line {line}")


@pytest.mark.parametrize("page", PAGES)
def test_commands_options_and_functions_in_a_pages_prose_exist(page):
    for text in (token.content for token in inline(PAGES[page]) if token.type == "code_inline"):
        if typed := re.match(r"evoq ([a-z]+)\b", text):
            known = {option for parameter in COMMANDS[typed[1]].params for option in parameter.opts}
            assert set(re.findall(r" (--[a-z-]+)", text)) <= known | {"--help"}, text
        elif called := re.match(r"evoq\.(\w+)(\(|$)", text):
            assert hasattr(evoq, called[1]) or (ROOT / "evoq" / f"{called[1]}.py").exists(), text
