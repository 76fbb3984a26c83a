import pytest

import evoq

TINY = {
    "eq": {"population": 6, "episodes": 1, "generations": 3, "actor": "8,8", "fitness_episodes": 5},
    "ddpg": {
        "population": 3,
        "episodes": 6,
        "actor": "8,8",
        "assess_every": 2,
        "replay": 500,
        "fitness_episodes": 5,
    },
}


@pytest.fixture(params=TINY)
def method(request):
    return request.param


@pytest.fixture
def tiny():
    """Train a run that takes a moment."""
    return lambda method="eq", **settings: evoq.run(method, **TINY[method] | settings)


@pytest.fixture
def tiny_options():
    """The same settings, as command-line options."""

    def options(method="eq", **settings):
        return [
            word for item in (TINY[method] | settings).items() for word in ("--set", "{}={}".format(*item))
        ]

    return options
