"""Finds registers that machine code reads though no path from its start has written them.

The assembler in Triton 3.6, ptxas 12.8, makes such code from some `wgmma` products. What a listing leaves
unsure counts as written and not as read, so a clean scan does not prove that the code is right.
"""

import re
from typing import NamedTuple

LABEL = re.compile(r"\s*([.$\w]+):")
INSTRUCTION = re.compile(r"\s+/\*([0-9a-f]{4,})\*/\s+(@!?U?P\w+)?\s*([\w.]+)\s*(.*?)\s*;")
REGISTER = re.compile(r"\b(U?R)(\d+)(\.64)?")
PREDICATE = re.compile(r"!?U?P(\d|T)")

ONLY_READ = ("BAR", "BRX", "NANOSLEEP", "RET", "WARPSYNC")
"""Their first operand may be a register, and yet is no result."""

RESULT_AFTER_PREDICATE = ("ATOM", "LOP3", "R2UR", "SHFL", "ULOP3")


class Instruction(NamedTuple):
    address: str
    guard: str | None
    operation: str
    operands: list[str]

    def __str__(self):
        return f"{self.address} {self.operation} {', '.join(self.operands)}"


def unwritten_reads(listing):
    """A line for each instruction of `nvdisasm -c`'s listing that reads such a register."""
    code, labels = parse(listing)
    accesses = [reads_and_writes(instruction) for instruction in code]
    written, waiting = {0: frozenset()}, [0]  # by place: what some path to there has written
    while waiting:
        place = waiting.pop()
        after = written[place] | accesses[place][1]
        for following in successors(code, labels, place):
            if following not in written or not after <= written[following]:
                written[following] = after | written.get(following, after)
                waiting.append(following)
    missing = {place: accesses[place][0] - written[place] for place in sorted(written)}
    return [f"{code[place]} reads {' '.join(sorted(names))}" for place, names in missing.items() if names]


def parse(listing):
    code, labels = [], {}
    for line in listing.splitlines():
        if label := LABEL.match(line):
            labels[label[1]] = len(code)
        elif found := INSTRUCTION.match(line):
            code.append(Instruction(*found.groups()[:3], [word.strip() for word in found[4].split(",")]))
    assert code, "the listing holds no instruction"
    return code, labels


def successors(code, labels, place):
    """A return is taken to go back to the call, with whatever its routine wrote."""
    _, guard, operation, operands = code[place]
    kind, places = operation.partition(".")[0], []
    if kind in ("BRA", "BRX", "CALL"):
        places = [labels[name] for name in re.findall(r"[.$\w]+", " ".join(operands)) if name in labels]
    elif kind == "RET":
        places = [n + 1 for n, other in enumerate(code) if other.operation.startswith("CALL")]
    conditional = guard or (kind == "BRA" and len(operands) > 1)
    if conditional or kind not in ("BRA", "BRX", "EXIT", "RET"):
        places.append(place + 1)
    return [each for each in places if each < len(code)]


def reads_and_writes(instruction):
    _, _, operation, operands = instruction
    if operation.startswith(RESULT_AFTER_PREDICATE) and PREDICATE.fullmatch(operands[0]):
        operands = operands[1:]
    writes, result = set(), REGISTER.fullmatch(operands[0])
    if result and not operation.startswith(ONLY_READ):
        writes, operands = span(result[1], int(result[2]), result_width(operation)), operands[1:]
    reads = set()
    for position, operand in enumerate(operands):
        for file, number, wide in REGISTER.findall(operand):
            if operand.startswith("gdesc"):  # two registers describe A, unless A came before, and two B
                reads |= span(file, int(number), 4) if position == 0 else span(file, int(number) + 2, 2)
            else:
                reads |= span(file, int(number), 2 if wide else 1)
    if operation.startswith(("LOP3", "P2R")):  # predicates are saved a bit at a time, into any register
        reads -= writes
    return reads, writes


def result_width(operation):
    """How many registers a result may take."""
    if tile := re.match(r"\wGMMA\.64x(\d+)", operation):
        return int(tile[1]) // 2
    if re.search(r"\.128|MMA|^LDSM.*\.4", operation):
        return 4
    return 2 if re.search(r"64|\.WIDE|^D[AFM]|^CS2U?R|^LDSM.*\.2|^LEPC", operation) else 1


def span(file, first, count):
    return {f"{file}{number}" for number in range(first, first + count)}
