"""A report replaces only a report of evoq's, and replaces it whole."""

import errno
import shutil
from pathlib import Path

import pytest

import evoq
from evoq.reports import sections
from evoq.reports.destination import check_destination, replace_report
from evoq.reports.report import write_report

SHIPPED = Path(__file__).parents[1] / "data/format1/report"
SIGNED = "# evoq report: r\n\n{}\n\nThis report was made with evoq 0.1.0, numpy 2.4.6.\n"


def contents():
    return {path: path.is_file() and path.read_bytes() for path in Path("out").rglob("*")}


def put(edition, *names):
    links = "\n\n".join(f"![{name}](r_files/{name})" for name in names)
    files = {Path("out/r_files") / name: edition.encode() for name in names}
    replace_report(Path("out/r.md"), SIGNED.format(links), files)


@pytest.mark.parametrize(
    "text",
    ["# My project\n", "# evoq report: r\n\nMy own.\n", SIGNED + "\nMy notes.\n", "# Mine\n\n" + SIGNED],
)
def test_a_users_markdown_is_not_replaced(cli, save, text):
    save("a")
    Path("README.md").write_text(text)
    Path("link.md").symlink_to("README.md")
    for name in ("README.md", "link.md"):
        cli("report", "a", "-o", name).refused(name, "not a report")
    assert Path("README.md").read_text() == text
    assert not list(Path().glob("*_files"))


def test_a_report_of_the_first_release_is_replaced(save):
    shutil.copytree(SHIPPED, "out")
    write_report([save("a")], Path("out/report.md"), sections=[sections.provenance])
    assert set(contents()) == {
        Path("out", name) for name in ("report.md", "report_files", "report_files/runs.csv")
    }


def test_an_unsigned_report_on_no_runs_and_one_with_windows_line_ends_are_ours():
    unsigned = (
        "# T\n\nThe study s, at preset quick: 1 seed of each group. 0 of 1 runs finished.\n\n| a | b |\n"
    )
    for text in (unsigned, "\ufeff" + SIGNED.replace("\n", "\r\n")):
        Path("r.md").write_bytes(text.encode())
        assert check_destination(Path("r.md")) == set()


def test_an_interrupt_that_a_loading_library_wraps_is_still_an_interrupt(save):
    def loading(_):
        raise ImportError("initialization failed") from KeyboardInterrupt()

    with pytest.raises(KeyboardInterrupt):
        write_report([save("a")], Path("out/r.md"), sections=[loading])
    assert not Path("out").exists()


def test_a_users_files_in_the_folder_stay():
    put("old", "learning.png", "sketch.png")  # the user has linked a figure of their own
    Path("out/r_files/runs.csv").write_text("mine")
    before = contents()
    with pytest.raises(evoq.Mistake, match=r"runs\.csv exists"):
        put("new", "learning.png", "runs.csv")
    assert contents() == before
    put("new", "maps-q.png")
    assert {path.name for path in Path("out/r_files").iterdir()} == {"maps-q.png", "runs.csv", "sketch.png"}


@pytest.mark.parametrize("fault", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left on device")])
@pytest.mark.parametrize(("step", "calls"), [("write_bytes", 3), ("replace", 3), ("unlink", 1)])
@pytest.mark.parametrize("first", [True, False])
def test_a_stop_or_a_full_disk_at_any_step_leaves_all_as_it_was(monkeypatch, fault, step, calls, first):
    if not first:
        put("old", "learning.png", "maps-q.png")
    before, usual = contents(), getattr(Path, step)
    for failing in range(calls):
        countdown = iter([True] * failing + [False])

        def flaky(*arguments, countdown=countdown, **options):
            result = usual(*arguments, **options)
            if not next(countdown, True):
                raise fault
            return result

        with monkeypatch.context() as patch, pytest.raises((type(fault), evoq.Failure)):
            patch.setattr(Path, step, flaky)
            put("new", "learning.png", "runs.csv")
        assert contents() == before
