"""On-line evolution: which network plays the next episode (Whiteson and Stone 2006, section 4).

These are plain functions of arrays, so that a kernel can compile them into its loop over episodes.
"""

import math

from evoq.arrays import Doubles


def choose(rule: tuple[float, float], means: Doubles, notes: Doubles, last: int, draw: float) -> int:
    """The next member, given (ε, temperature) and a draw in [0, 1). A temperature of 0 means ε-greedy.

    `notes` [members + 1] are kept between calls. `last` is the one member whose mean has changed
    since the last call, or -1 in the first.
    """
    epsilon, temperature = rule
    if temperature == 0:
        return int(draw / epsilon * len(means)) if draw < epsilon else _leader(means)
    return _softmax(temperature, means, notes, last, draw)


def _leader(means: Doubles) -> int:
    leader, best = 0, -math.inf
    for member in range(len(means)):
        if best < means[member] < math.inf:
            leader, best = member, means[member]
    return leader


def _appeal(mean: float, offset: float, temperature: float) -> float:
    return math.exp(min((mean - offset) / temperature, 700.0)) if math.isfinite(mean) else 0.0


def _softmax(temperature: float, means: Doubles, appeals: Doubles, last: int, draw: float) -> int:
    """The last appeal is an offset, which moves only when the others near the limits of a float."""
    members, total = len(means), 0.0
    if last >= 0:
        appeals[last] = _appeal(means[last], appeals[members], temperature)
        for member in range(members):
            total += appeals[member]
    if not 1e-100 < total < 1e100:
        appeals[members], total = means[_leader(means)], 0.0
        for member in range(members):
            appeals[member] = _appeal(means[member], appeals[members], temperature)
            total += appeals[member]
    passed = 0.0
    for member in range(members):
        passed += appeals[member]
        if passed > draw * total:
            return member
    return _leader(means)
