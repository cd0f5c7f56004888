"""Makes an Operator of a document that has met the schema. Needs neither YAML nor jsonschema."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from opreg.document import Document, KeyPath
from opreg.errors import Problem, UserError, raise_errors
from opreg.expressions import Expression
from opreg.hardware import find_dtype, suggest_dtype
from opreg.model import Attr, Defaults, Operator, Profile, Shape, Tensor, attr_type
from opreg.registry.index import AUTO, DERIVED
from opreg.registry.variants import expand_variants
from opreg.values.attrs import attr_value

_QUOTE = 'YAML splits a [...] list at every comma: quote an expression that holds one, as "ceil_div(v, 32)"'


def with_defaults(document: Document, defaults: Defaults) -> Document:
    """Lay the file's keys over those that its kind or formula implies."""
    data = {**defaults.keys, **document.data}
    for key in ("inputs", "outputs", "attrs"):
        merged = dict(defaults.keys.get(key, {}))
        for name, own in document.data.get(key, {}).items():
            base = merged.get(name)
            if key == "attrs" and isinstance(base, Mapping) and not isinstance(own, Mapping):
                own = {"default": own}
            merged[name] = {**base, **own} if isinstance(base, Mapping) and isinstance(own, Mapping) else own
        data[key] = merged
    # The file's own come first, so that their indices still locate them.
    data["require"] = [*document.data.get("require", ()), *defaults.keys.get("require", ())]
    return Document(document.file, data, document.places, defaults.places)


def parse_operator(name: str, document: Document, defaults: Defaults) -> Operator:
    """`document` already holds the defaults' keys. Raises UserError with every mistake found."""
    operator, problems = parse_leniently(name, document, defaults)
    raise_errors(problems)
    return operator


def parse_leniently(name: str, document: Document, defaults: Defaults) -> tuple[Operator, list[Problem]]:
    """The operator, with harmless values in place of its mistakes, and those mistakes."""
    parser = _Parser(document)
    data = document.data
    inputs = {key: parser.tensor("inputs", key) for key in data.get("inputs", {})}
    outputs = {key: parser.tensor("outputs", key) for key in data.get("outputs", {})}
    is_open = defaults.shape_rule or defaults.infers_shapes
    outputs_follow_input = inputs and not is_open and all(t.shape and not t.is_list for t in inputs.values())
    for key, output in outputs.items():
        if key in inputs:
            tolerance = output.tolerance or inputs[key].tolerance
            inputs[key] = outputs[key] = replace(inputs[key], tolerance=tolerance, broadcast=False)
        elif not output.shape and output.is_list:
            outputs[key] = replace(output, shape=next((t.shape for t in inputs.values() if t.is_list), None))
        elif not output.shape and outputs_follow_input:
            outputs[key] = replace(output, shape=next(iter(inputs.values())).shape)
    if not outputs:
        raise UserError("the operator has no output", document.locate(), "declare one under `outputs`")
    attrs = tuple(parser.attr(key) for key in data.get("attrs", {}))
    profiles = tuple(parser.profile(key) for key in data.get("profiles", {})) or (Profile("default"),)
    require = tuple(parser.expression("require", i) for i in range(len(data.get("require", ()))))
    try:
        variants = expand_variants(name, document, inputs | outputs, profiles)
    except UserError as error:
        parser.problems += error.problems
        variants = ()
    operator = Operator(
        name,
        document,
        tuple(inputs.values()),
        tuple(outputs.values()),
        attrs,
        profiles,
        variants,
        require,
        defaults.shape_rule,
        tuple(defaults.archs),
        defaults.cube,
        description=data.get("description", ""),
        formula=data.get("formula"),
        ranks=tuple(data.get("ranks", ())),
        reference=data.get("reference"),
        data=data.get("data"),
        cases=tuple(data.get("cases", ())),
        case_columns=data.get("case_columns", {}),
        generate=data.get("generate", 0),
        tolerance=data.get("tolerance"),
        baseline=data.get("baseline"),
        defines=_defines(data.get("defines", ())),
        includes=tuple(data.get("includes", ())),
        libraries=tuple(data.get("libraries", ())),
        require_reasons=data.get("require_reasons", {}),
        parsed=defaults.parsed,
        backward=name + DERIVED if data.get("backward") == AUTO else data.get("backward"),
        infers_shapes=defaults.infers_shapes,
    )
    return operator, parser.problems


def _defines(written: Sequence[str] | Mapping[str, Any]) -> tuple[str, ...]:
    if not isinstance(written, Mapping):
        return tuple(written)
    words = []
    for name, value in written.items():
        if value is None:
            words.append(name)
        else:
            words.append(f"{name}={int(value) if isinstance(value, bool) else value}")
    return tuple(words)


class _Parser:
    """Notes each mistake and goes on with a harmless value, so that all are reported together."""

    def __init__(self, document: Document) -> None:
        self.document = document
        self.problems: list[Problem] = []

    def _get(self, *path: str | int) -> Any:
        value: Any = self.document.data
        for key in path:
            value = value[key]
        return value

    def _note(self, path: KeyPath, message: str, remedy: str) -> None:
        self.problems.append(self.document.problem(path, message, remedy))

    def expression(self, *path: str | int) -> Expression:
        try:
            return Expression.parse(self._get(*path), self.document.locate(*path))
        except UserError as error:
            self.problems += error.problems
            return Expression.parse(1)

    def _expressions(self, *path: str, start: int = 0) -> tuple[Expression, ...] | None:
        items = self._get(*path)
        for index, item in enumerate(items):
            if str(item).count("(") > str(item).count(")") and any(
                ")" in str(each) for each in items[index:]
            ):
                self._note((*path, index), f'"{item}" is cut off at a comma', _QUOTE)
                return None
        return tuple(self.expression(*path, index) for index in range(start, len(items)))

    def tensor(self, side: str, name: str) -> Tensor:
        keys = self._get(side, name) or {}
        dtype = keys.get("dtype")
        others = [*self.document.data.get("inputs", {}), *self.document.data.get("outputs", {})]
        if dtype is not None and dtype not in others:
            if not (fixed := find_dtype(dtype)):
                self._note((side, name, "dtype"), f'unknown dtype "{dtype}"', suggest_dtype(dtype, others))
            dtype = fixed.name if fixed else None
        for key in ("domain", "broadcast", "optional", "default", "unique") if side == "outputs" else ():
            if self.document.has(side, name, key):
                self._note((side, name, key), f'an output cannot have "{key}"', "only inputs have it")
        shape = self._shape(side, name, "shape") if "shape" in keys else None
        return Tensor(
            name,
            self._count(side, name) if keys.get("list") else shape,
            dtype,
            self._domain(side, name, "domain") if "domain" in keys else None,
            keys.get("broadcast", False),
            keys.get("optional", False),
            keys.get("default"),
            keys.get("tolerance"),
            keys.get("unique", False),
            keys.get("list", False),
            keys.get("format", "nd"),
        )

    def _count(self, side: str, name: str) -> Shape | None:
        """The one axis of a list. That of an output is left to the first input list, unless it is stated."""
        if "count" in self._get(side, name):
            return Shape(False, (self.expression(side, name, "count"),))
        return Shape(False, (Expression.parse(f"{name}_count"),)) if side == "inputs" else None

    def _shape(self, *path: str) -> Shape | None:
        items = self._get(*path)
        if "..." in items[1:]:
            self._note((*path, items.index("...", 1)), '"..." can only come first', "write [..., cols]")
            return None
        batch = items[:1] == ["..."]
        return Shape(batch, self._expressions(*path, start=batch) or ())

    def _domain(self, *path: str) -> tuple[Expression, Expression] | None:
        ends = self._expressions(*path)
        if ends is None:
            return None
        if len(ends) != 2:
            self._note(path, "a domain has two ends", "write [low, high]; .inf is a valid end")
            return None
        low, high = ends
        if not any(end.names or end.tensors for end in ends):
            values = [end.evaluate({}) for end in ends]
            if any(isinstance(value, str) for value in values) or not values[0] <= values[1]:
                self._note(path, f"the domain [{low}, {high}] is empty", "write the lower number first")
        return low, high

    def attr(self, name: str) -> Attr:
        keys = self._get("attrs", name)
        keys = keys if isinstance(keys, Mapping) else {"default": keys}
        kind = attr_type(keys)
        if not kind:
            self._note(("attrs", name), f'the attr "{name}" needs a type', "add `type: int`, or another")
            return Attr(name, "float")

        def checked(value: Any, *path: str | int) -> Any:
            try:
                return attr_value(Attr(name, kind), value)
            except UserError:
                self._note(
                    ("attrs", name, *path), f"{value!r} is not of type {kind}", "change it, or the type"
                )
                return None

        default = None if keys.get("default") is None else checked(keys["default"], "default")
        values = tuple(checked(each, "values", i) for i, each in enumerate(keys.get("values", ())))
        return Attr(name, kind, default, values)

    def profile(self, name: str) -> Profile:
        keys = dict(self._get("profiles", name))
        when = self.expression("profiles", name, "when") if keys.pop("when", None) is not None else None
        return Profile(name, when, tuple(keys.pop("soc", ())), keys)
