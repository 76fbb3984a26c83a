"""From specs to plans, and what is refused."""

import random
from pathlib import Path

import pytest

from evoq.config.resolve import resolve
from evoq.errors import Mistake
from evoq.studies.papers import PAPERS
from evoq.studies.papers.generalist import UNSEEN_ACTORS
from evoq.studies.plan import Plan
from evoq.studies.spec import make_plan, usual_name

GRID = """
seeds = [3, 5]
[settings]
population = 8
mutation = 0.5
[grid]
actor = [[8], [16, 8]]
[methods.eq]
grid = {mutation = [0.1, 0.2]}
[methods.slow-ddpg]
method = "ddpg"
actor = [4]
population = 3
"""


def test_a_grid_is_crossed_for_each_method_that_has_its_settings(spec):
    plan = make_plan(spec(text=GRID))
    assert [(arm.group, arm.settings["population"]) for arm in plan.arms] == [
        ("eq actor=8 mutation=0.1", 8),
        ("eq actor=8 mutation=0.2", 8),
        ("eq actor=16,8 mutation=0.1", 8),
        ("eq actor=16,8 mutation=0.2", 8),
        ("slow-ddpg", 3),
    ]
    assert [each.settings.seed for each in plan.planned_runs()] == [3] * 5 + [5] * 5
    assert plan.planned_runs()[-1].settings == resolve(
        "ddpg", "quick", {"actor": 4, "population": 3, "seed": 5}
    )


def test_what_is_typed_overrides_the_spec(cli, spec):
    plan = make_plan(spec(text=GRID), "paper", "7", {"actor": 5, "slow_ddpg.tau": 0.5})
    assert [arm.group for arm in plan.arms] == ["eq mutation=0.1", "eq mutation=0.2", "slow-ddpg"]
    assert plan.planned_runs()[-1].settings == resolve(
        "ddpg", "paper", {"actor": 5, "population": 3, "tau": 0.5, "seed": 7}
    )
    assert usual_name(plan) == "tiny-paper"


def test_a_spec_saved_on_windows_reads_the_same(spec):
    clean = make_plan(spec(text=GRID))
    Path("tiny.toml").write_bytes(GRID.replace("\n", "\r\n").encode("utf-8-sig"))
    assert make_plan("tiny.toml") == clean


@pytest.mark.parametrize(("paper", "preset"), [(name, p) for name in PAPERS for p in PAPERS[name].presets])
def test_a_papers_plan_survives_saving(paper, preset, tmp_path):
    plan = make_plan(paper, preset)
    plan.save(tmp_path)
    assert Plan.load(tmp_path).planned_runs() == plan.planned_runs()
    assert usual_name(plan) == f"{paper}-{preset}"


def test_the_generalist_never_meets_the_actors_that_its_study_calls_strangers():
    plan = make_plan("generalist")
    evolved = plan.arms[0].settings
    met = [evolved["actor"], *evolved["other_actors"]]
    assert [actor for actor in plan.teach["actors"] if actor not in met] == [[400, 300], *UNSEEN_ACTORS]
    assert (evolved["critic"], plan.teach["actor_rate"], plan.teach["batch"]) == ([20, 10], 1e-4, 64)


def test_the_paper_presets_are_the_papers():
    leite, whiteson = make_plan("leite", "paper"), make_plan("whiteson", "paper")
    assert (leite.runs, whiteson.runs) == (2 * 20 + 1, 7 * 2 * 25)
    assert [each.settings for each in leite.planned_runs()[:2]] == [
        resolve(name, "paper") for name in ("eq", "ddpg")
    ]
    assert (leite.teach["actors"], leite.teach["large_episodes"]) == ([[5], [20, 10], [400, 300]], 1000)
    headline = resolve("neatq", "paper", {"task": "job-scheduling", "seed": 24})
    assert whiteson.planned_runs()[-1].settings == headline


EQ = 'methods = ["eq"]\n'


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "needs methods"),
        ("methods = [", "not valid TOML"),
        ('method = ["eq"]', "did you mean methods"),
        ('methods = ["eqq"]', "did you mean eq"),
        ("methods = 3", "methods cannot be 3"),
        ("[methods]\neq = 3", "methods cannot be"),
        (EQ + "seeds = 5", "unclear"),
        (EQ + "seeds = []", "seeds takes"),
        (EQ + "seeds = [-1]", "seeds takes"),
        (EQ + 'seeds = "0-999"\ngrid.batch = [1, 2]', "2,000 runs"),
        (EQ + 'preset = "papr"', "did you mean paper"),
        (EQ + "settings.populaton = 4", "did you mean population"),
        (EQ + "settings.tau = 0.5", "no method of this study"),
        (EQ + "settings.seed = 1", "use its seeds"),
        (EQ + "grid.population = 4", "list of values"),
        (EQ + "grid.population = []", "list of values"),
        (EQ + "grid.population = [8, -1]", "population cannot be -1"),
        (EQ + "grid.population = [8, 8]", "are the same"),
        (
            EQ + "".join(f"grid.{key} = {list(range(1, 999))}\n" for key in ("batch", "replay", "warmup")),
            "points",
        ),
        (EQ + 'grid.task = ["pendulum", "mountain-car"]', "needs continuous actions"),
        (EQ + "grid.population = [8, 1000000000]", "GB of memory"),
        ("[methods.eq]\ngrid = 1", "should be a table"),
        ('[methods.teach]\nmethod = "eq"', "cannot label"),
        ('methods = ["neat"]\n[teach]', "teaching needs critics"),
        (EQ + "teach.pupils = 0", "pupils cannot be 0"),
        (EQ + 'paper = "leit"', "did you mean leite"),
        (EQ + '[[claims]]\nbetter = "eq"', "names two groups"),
        (EQ + '[[claims]]\nbetter = "eq"\nthan = "ddpg"', "unknown group"),
        (EQ + "slurm.partiton = 'a'", "did you mean partition"),
        (EQ + "slurm.options.array = '1-3'", "leaves free"),
        (EQ + "slurm.options.job-n = 'mine'", "leaves free"),
        (EQ + "slurm.options.wait = true", "leaves free"),
        ("[methods.eq]\n[methods.eQ]", "name one method"),
        (EQ + "grid.mutation = [0.1, 1e-1]", "are the same"),
        (EQ + "seeds = 0x" + "f" * 5000, "too many digits"),
        (EQ + "settings." + "a." * 3000 + "b = 1", "nested too deeply"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_bad_spec_gets_one_line_and_starts_nothing(cli, spec, runs, text, words):
    cli("study", spec(text=text)).refused(words)
    assert not runs.exists()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["liete"], "did you mean leite"),
        (["absent.toml"], "cannot read"),
        (["~no-such-user/a.toml"], "cannot read"),
        (["a" * 300], "unknown study"),
        (["leite", "--preset", "zoo"], "choose from quick, paper"),
        (["leite", "--on", "moon"], "local, slurm"),
        (["leite", "--set", "neat.population=3"], "label in --set"),
        (["leite", "--slurm", "minutes=5"], "--on slurm"),
        (["leite", "--device", "cuda"], "no NVIDIA GPU"),
        (["leite", "--on", "slurm", "--device", "cuda:1"], "Slurm chooses"),
        (["leite", "--name", "../out"], "cannot name"),
        (["leite", "--name", "n" * 100], "at most 80"),
    ],
)
def test_a_bad_command_gets_one_line_and_starts_nothing(cli, runs, arguments, words):
    cli("study", *arguments).refused(words)
    assert not runs.exists()


def test_a_study_never_moves_into_someone_elses_folder(cli, spec, runs):
    (runs / "tiny").mkdir(parents=True)
    cli("study", spec()).refused("not a study", "--name")
    assert not list((runs / "tiny").iterdir())


def test_slurm_is_refused_where_there_is_none(cli, spec, runs, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    cli("study", spec(), "--on", "slurm").refused("sbatch", "--on local")
    assert not runs.exists()


def test_names_are_taken_in_any_letter_case(spec):
    text = """
    paper = "{}"
    preset = "{}"
    methods = {{{} = {{}}, own = {{method = "{}"}}}}
    teach = {{task = "{}"}}
    claims = [{{better = "{}", than = "own"}}]
    """
    usual = spec(text=text.format("leite", "paper", "eq", "ddpg", "pendulum", "eq"))
    plan = make_plan(usual, changes={"eq.batch": 8, "teach.pupils": 2}).model_dump(exclude={"spec_file"})
    typed = spec(text=text.format("Leite", "PAPER", "eQ", "DDPG", "pendulum", "EQ"))
    changes = {"eQ.batch": 8, "Teach.pupils": 2}
    assert make_plan(typed, changes=changes).model_dump(exclude={"spec_file"}) == plan
    assert [arm.group for arm in make_plan(spec(text='methods = "NEAT+Q, Q-learning"')).arms] == [
        "neatq",
        "qlearning",
    ]
    assert make_plan("Whiteson", "Quick") == make_plan("whiteson")


def test_a_claim_names_grid_values_as_numbers(spec):
    claim = '[[claims]]\nbetter = "eQ mutation=0.10 actor=[16, 8]"\nthan = "eq actor=8 mutation=2e-1"'
    (claim,) = make_plan(spec(text=GRID + claim)).claims
    assert (claim.better, claim.than) == ("eq actor=16,8 mutation=0.1", "eq actor=8 mutation=0.2")


def test_any_value_in_any_place_gives_a_plan_or_a_short_refusal(spec):
    places = [
        "title",
        "preset",
        "seeds",
        "paper",
        "claims",
        "teach",
        "grid",
        "settings",
        "slurm",
        "methods.x",
    ]
    places += [
        f"methods.eq.{key}" for key in ("method", "preset", "grid", "task", "grid.actor", "grid.preset")
    ]
    places += [f"teach.{key}" for key in ("task", "preset", "actors", "method", "seed")]
    places += [
        "grid.task",
        "grid.batch",
        "settings.actor",
        "settings.strategy",
        "slurm.options",
        "slurm.setup",
    ]
    values = [
        "1",
        "-1",
        "nan",
        "true",
        '""',
        '"eq"',
        '"\\u0000\\n"',
        "1979-05-27",
        "9" * 400,
        "[]",
        "[[]]",
        "{}",
    ]
    values += ["[1, 'a']", "[{}]", "{a = []}", "[nan]", "[[5], 5]", "[{better = 1, than = []}]", "{'' = 1}"]
    lines = [f"{place} = {value}" for place in places for value in values]
    draw, refusals = random.Random(0), []
    for text in lines + ["\n".join(draw.sample(lines, 2)) for _ in range(100)]:
        try:
            assert make_plan(spec(text=f"methods.ddpg = {{}}\n{text}")).planned_runs()
        except Mistake as error:
            refusals.append(str(error))
    assert 0 < max(map(len, refusals)) < 1000
