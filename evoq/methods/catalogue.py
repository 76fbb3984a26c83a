"""Methods by name. Each is imported only when it is run."""

from pkgutil import resolve_name

from evoq.methods.base import Method

_CLASSES = {
    "eq": "evoq.methods.eq:Eq",
    "ddpg": "evoq.methods.ddpg:Ddpg",
    "neat": "evoq.methods.neat:Neat",
    "neatq": "evoq.methods.neat:Neat",
    "qlearning": "evoq.methods.qlearning:QLearning",
    "teach": "evoq.methods.teach:Teach",
}


def method_class(name: str) -> type[Method]:
    return resolve_name(_CLASSES[name])
