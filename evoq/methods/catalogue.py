"""Methods by name. Each is imported only when it is run."""

from pkgutil import resolve_name

from evoq.errors import Mistake
from evoq.methods.base import Method

_CLASSES = {
    "eq": "evoq.methods.eq:Eq",
    "ddpg": "evoq.methods.ddpg:Ddpg",
    "td3": "evoq.methods.ddpg:Ddpg",
    "ga": "evoq.methods.ga:Ga",
    "neat": "evoq.methods.neat:Neat",
    "neatq": "evoq.methods.neat:Neat",
    "qlearning": "evoq.methods.qlearning:QLearning",
    "teach": "evoq.methods.teach:Teach",
}


def method_class(name: str) -> type[Method]:
    if name not in _CLASSES:
        raise Mistake(f"{name} runs are not trained, so cannot be resumed: remove this one and make it again")
    return resolve_name(_CLASSES[name])
