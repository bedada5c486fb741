"""Traced values as text. What is used twice gets a name, so a loop in the function cannot make the text explode."""

from collections import Counter
from collections.abc import Iterable, Mapping

from ._traced import Binding, Trace, Traced

#: Well within the language's limit on nesting.
_DEEPEST = 30


def _needed_by(outputs: Iterable[Traced]) -> list[Traced]:
    """Each after its operands."""
    found: dict[int, Traced] = {}
    waiting = list(outputs)
    while waiting:
        value = waiting.pop()
        if found.setdefault(value.number, value) is value and value.operands:
            waiting += [operand for operand, _ in value.operands if operand.number not in found]
    return [found[number] for number in sorted(found)]


def _write(trace: Trace, outputs: list[Traced]) -> tuple[list[str], list[str]]:
    """The temporaries, as `name = text`, and the text of each output."""
    needed = _needed_by(outputs)
    uses = Counter(value.number for value in outputs)
    uses.update(operand.number for value in needed for operand, _ in value.operands)
    indexed = {operand.number for value in needed for operand, place in value.operands if place == Binding.NAME}
    names = trace.free_names("k")
    temporaries = []
    texts: dict[int, tuple[str, Binding, int]] = {}
    for value in needed:
        parts = [(*texts[operand.number], place) for operand, place in value.operands]
        text = value.form.format(*(part if binding >= place else f"({part})" for part, binding, _, place in parts))
        depth = max((part[2] + 1 for part in parts), default=0)
        is_entry_of_name = depth == 1 and parts[0][3] == Binding.NAME
        is_shared = uses[value.number] > 1 and depth > 0 and not is_entry_of_name
        if is_shared or depth > _DEEPEST or (value.number in indexed and value.binding != Binding.NAME):
            name = next(names)
            temporaries.append(f"{name} = {text}")
            texts[value.number] = name, Binding.NAME, 0
        else:
            texts[value.number] = text, value.binding, depth
    return temporaries, [texts[value.number][0] for value in outputs]


def expression_text(trace: Trace, value: Traced) -> str:
    temporaries, (text,) = _write(trace, [value])
    return f"let({', '.join([*temporaries, text])})" if temporaries else text


def rule_text(trace: Trace, targets: Mapping[str, Traced]) -> str:
    """Every new value is of the old ones, so a name that a later one reads waits to be assigned."""
    statements, texts = _write(trace, list(targets.values()))
    names = trace.free_names("next")
    waiting = []
    for position, (target, text) in enumerate(zip(targets, texts, strict=True)):
        later = _needed_by(list(targets.values())[position + 1 :])
        name = next(names) if any(value.form == target.partition("[")[0] for value in later) else target
        statements.append(f"{name} = {text}")
        waiting += [f"{target} = {name}"] if name != target else []
    return "; ".join(statements + waiting)
