"""The `formula` beside an attention kind, as an elementwise formula of its own.

The kernel hands it a tile of each thing that it reads: the scores, their indices, and the elements of further inputs
that belong to them. So `slopes[head]` becomes a plain input, and the compiler sees tensors of one shape.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from opreg.backend import Formula, parse_formula, read_signature, with_slopes
from opreg.document import Document
from opreg.errors import Location, Problem, UserError, raise_errors
from opreg.hardware import DTYPES, DType
from opreg.model import GRADIENT, Operator, Tensor

from ..formula.names import unused
from .signatures import further_inputs, signature_of

SCORE = "score"
# These two give members of Axis, in formula.h: by the formula's name for an index, and by a dimension.
INDICES = {"head": "HEAD", "q_index": "QUERY", "kv_index": "KEY"}
_DIMENSIONS = {
    "batch": "BATCH",
    "heads": "HEAD",
    "kv_heads": "KV_HEAD",
    "q_len": "QUERY",
    "kv_len": "KEY",
    "1": "NONE",
}


class Read(NamedTuple):
    """One way in which the formula reads a further input. `axes` says what indexes each of its axes."""

    tensor: str
    axes: tuple[str, ...]


class Score(NamedTuple):
    """`reads` are by their names in `formula`, and `lines` has the file's line for each of that formula's.

    `slopes` names the output that holds the derivative by each of some inputs.
    """

    formula: Formula
    reads: Mapping[str, Read]
    lines: Mapping[str, str]
    slopes: Mapping[str, str] = {}

    def as_written(self, assignment: str) -> str:
        """With its subscripts again."""
        return self.lines.get(assignment, assignment)

    def dtypes(self, outer: Mapping[str, DType]) -> dict[str, DType]:
        """The types of the formula's tensors, from those of the operator's."""
        floats = dict.fromkeys((SCORE, *self.slopes.values()), DTYPES["float32"])
        reads = {name: outer[read.tensor] for name, read in self.reads.items()}
        return floats | dict.fromkeys(INDICES, DTYPES["int32"]) | reads

    def as_operator(self, outer: Operator) -> Operator:
        signature = self.formula.signature
        tensors = {"inputs": signature.inputs, "outputs": signature.outputs}
        return replace(outer, **tensors, attrs=signature.attributes, parsed=self.formula)  # type: ignore[arg-type]

    def differentiated(self, operator: Operator) -> Score:
        """With slopes by the score, and by each read of an input whose gradient the operator gives."""
        outputs = {tensor.name for tensor in operator.outputs}
        wanted = [SCORE, *(name for name, read in self.reads.items() if GRADIENT + read.tensor in outputs)]
        slopes: dict[str, str] = {}
        for name in wanted:
            slopes[name] = unused(f"{name}Slope", {*self.reads, *slopes.values()})
        return self._replace(formula=with_slopes(self.formula, SCORE, slopes), slopes=slopes)


def read_scores(operator: Operator) -> list[Score]:
    """The operator's formula and then, for a gradient, the same with its slopes. Raises UserError."""
    score = _read_score(operator)
    return [score, score.differentiated(operator)] if signature_of(operator).backward else [score]


def _read_score(operator: Operator) -> Score:
    document = operator.document
    raise_errors(_declaration_problems(operator))
    written = [line.partition("#")[0] for line in re.split(r"\r\n?|\n", str(operator.formula))]
    lines, reads = _without_subscripts(operator, written)
    given = {tensor.name: tensor for tensor in operator.inputs}
    inputs: dict[str, dict[str, object]] = {name: {} for name in (SCORE, *INDICES)}
    for name, read in reads.items():
        inputs[name] = {"optional": given[read.tensor].optional, "default": given[read.tensor].default}
    attrs = {attr.name: {"type": attr.type} for attr in operator.attrs}
    attrs |= {name: {"type": "int"} for name in operator.dimensions}
    data = {"inputs": inputs, "outputs": {SCORE: {}}, "attrs": attrs}
    inner = Document(document.file, data, document.places, {("outputs", SCORE): document.locate("formula")})
    formula = parse_formula("\n".join(lines), read_signature(inner), inner)
    if nodes := formula.beyond_elements():
        remedy = "no core ever holds a whole row of scores; pass such a value as an input"
        raise UserError(
            "a score's formula works on one score at a time", formula.syntax.places[nodes[0]], remedy
        )
    return Score(formula, reads, dict(zip(map(str.strip, lines), map(str.strip, written), strict=True)))


def _declaration_problems(operator: Operator) -> Iterator[Problem]:
    document, further = operator.document, further_inputs(operator)
    names = [("inputs", tensor.name) for tensor in further] + [
        ("attrs", attr.name) for attr in operator.attrs
    ]
    for section, name in names:
        if name in (SCORE, *INDICES):
            place = document.locate(section, name, key=True)
            yield Problem(
                f'"{name}" is a name that {operator.kind} gives the formula', place, "choose another"
            )
    for tensor in further:
        if not tensor.shape or tensor.shape.batch or tensor.broadcast:
            remedy = (
                "name each axis, as in `shape: [batch, kv_len]`: it is the same along those that it lacks"
            )
            place = document.locate("inputs", tensor.name, key=True)
            yield Problem(f"{tensor.name} needs a shape with no `...` and no `broadcast`", place, remedy)
        elif taken := [name for dim in tensor.shape.dims for name in dim.names if name in (SCORE, *INDICES)]:
            message = f'"{taken[0]}" is a name that {operator.kind} gives the formula'
            yield document.problem(
                ("inputs", tensor.name, "shape"), message, "the number of heads is `heads`"
            )


def _without_subscripts(operator: Operator, written: list[str]) -> tuple[list[str], dict[str, Read]]:
    """The lines with a name for each read. Spaces pad the names, so that every later mistake keeps its column."""
    tensors = {tensor.name: tensor for tensor in further_inputs(operator)}
    lines = list(written)
    words = set(re.findall(r"\w+", " ".join(lines)))
    uses = [
        (number, match)
        for number, line in enumerate(lines)
        for match in re.finditer(r"(?<![\w.'\"])(\w+)(?:\s*\[((?:[^][]|\[[^][]*\])*)\])?", line)
        if match[1] in tensors
    ]
    names: dict[Read, str] = {}
    # One without a subscript comes first, as it has no room for a longer name.
    for number, match in sorted(uses, key=lambda use: use[1][2] is not None):
        place = operator.document.locate_text("formula", line=number + 1, offset=match.start())
        read = Read(match[1], _axes(tensors[match[1]], match[2], place))
        if read not in names:
            is_first = match[1] not in names.values()
            names[read] = match[1] if is_first else unused(match[1], {*words, *names.values()})
        line = lines[number]
        lines[number] = line[: match.start()] + names[read].ljust(len(match[0])) + line[match.end() :]
    return lines, {name: read for read, name in names.items()}


def _axes(tensor: Tensor, subscript: str | None, place: Location) -> tuple[str, ...]:
    """An axis that is not indexed, or has `:`, goes by its dimension."""
    assert tensor.shape is not None
    dims = [dim.text for dim in tensor.shape.dims]
    indices = [] if subscript is None else [each.strip() for each in subscript.split(",")]
    if len(indices) > len(dims):
        message = f"{tensor.name} has the shape {tensor.shape}, but {len(indices)} indices"
        raise UserError(message, place, "give one for each axis at most")
    axes = []
    for dim, index in zip(dims, [*indices, *[":"] * (len(dims) - len(indices))], strict=True):
        if index != ":" and index not in INDICES:
            remedy = f"an index is {', '.join(INDICES)}, or `:` for an axis that goes by its dimension"
            raise UserError(f'"{index}" cannot index {tensor.name}', place, remedy)
        if index == ":" and dim not in _DIMENSIONS:
            remedy = f"index it with {', '.join(INDICES)}; or declare it as one of {', '.join(_DIMENSIONS)}"
            raise UserError(f"the axis {dim} of {tensor.name} is no axis of the scores", place, remedy)
        axes.append(_DIMENSIONS[dim] if index == ":" else INDICES[index])
    if "KEY" in axes[:-1]:
        raise UserError(f"only the last axis of {tensor.name} may run along the keys", place, "transpose it")
    return tuple(axes)
