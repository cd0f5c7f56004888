"""Which cases a check runs on a variant."""

from __future__ import annotations

import itertools
import pkgutil
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from opreg.checks.case import (
    EXTRAS,
    Case,
    Spec,
    has_dtype,
    resolve,
    spec_from_text,
    spec_name,
)
from opreg.checks.declared import declared_cases, wants_standard
from opreg.checks.fitting import Fitter, size_keys
from opreg.checks.second_values import needs_second_value, second_values
from opreg.checks.standard import common_cases
from opreg.checks.subject import Subject
from opreg.errors import UserError, raise_errors, suggest
from opreg.model import Variant

# Fitting must not turn a small proposal into a case that takes minutes.
_MAX_FITTED_ELEMENTS = 2**25
_MAX_COMBINATIONS = 16
_DRAWS_PER_CASE = 20


class Refused(NamedTuple):
    """A case that the user asked for, and why the variant cannot run it."""

    name: str
    reason: str


class _Pick(NamedTuple):
    spec: Spec
    case: Case


def _distinct(picks: Iterable[_Pick]) -> list[_Pick]:
    """Without repeats. Different cases of one name are numbered, so that none is lost."""
    by_name: dict[str, list[Case]] = {}
    found = []
    for spec, case in picks:
        if case not in (namesakes := by_name.setdefault(case.name, [])):
            namesakes.append(case)
            name = f"{case.name}/{len(namesakes)}" if namesakes[1:] else case.name
            found.append(_Pick(spec, replace(case, name=name)))
    return found


def _bases(picks: Iterable[_Pick], elements: int) -> list[_Pick]:
    """Those with plain data, the nearest to a size first."""
    plain = [pick for pick in picks if pick.case.elements and "fill" not in pick.case.extras]
    return sorted(plain, key=lambda pick: abs(pick.case.elements - elements))


def _unit_axes(pick: _Pick) -> int:
    return sum(shape.count(1) for shape in pick.case.binding.shapes.values() if shape is not None)


class Selection:
    """`refusal` asks a variant about its own limits. `ranks`, if any, narrows the rank counts.

    `grown` are the further standard cases that watching the kernel has called for.
    """

    def __init__(
        self,
        subject: Subject,
        refusal: Callable[[Case, Variant], str | None],
        ranks: Sequence[int] = (),
        grown: Sequence[Spec] = (),
    ) -> None:
        self.subject = subject
        self.operator = subject.operator
        self.variant = subject.variant
        self.refusal = refusal
        self.ranks = ranks
        self.grown = grown
        self.objection = ""
        self.refused: list[Refused] = []
        declared, problems = declared_cases(self.operator, subject.manifest.root)
        raise_errors(problems)
        self.declared = [each.spec for each in declared if not each.skip]
        self.places = {each.place: each for each in declared}
        self.skipped = [Refused(each.place, each.skip) for each in declared if each.skip]

    def cases(self, check: str, wanted: str = "") -> list[Case | Refused]:
        """Never empty: if no case reaches the variant, the one entry says why."""
        if wanted:
            picks = self._wanted(wanted)
        else:
            picks = {"smoke": self._smoke, "precision": self._precision, "perf": self._perf}[check]()
        found: list[Case | Refused] = [pick.case for pick in _distinct(picks)]
        if check == "precision":
            found += dict.fromkeys(
                [*self.refused, *(each for each in self.skipped if wanted in ("", each.name))]
            )
        reason = f"no case reaches this variant: {self.objection or 'none has its dtype and ranks'}"
        return found or [Refused(wanted or "none", reason)]

    def seeds(self) -> list[Spec]:
        """Cases to grow from: those that give only the usual extents, attrs and absent inputs. A small one is first."""
        picks = [*self._proposed("seed"), *self._precision()]
        sized = set(size_keys(self.operator))
        plain = [
            spec
            for spec, case in picks
            if case.elements
            and not {"name", "shape", "dtype", EXTRAS} & set(spec)
            and all(shape is None for shape in (spec.get("shapes") or {}).values())
        ]
        return [spec for spec in plain if sized & set(spec) == sized & set(plain[0])]

    def _smoke(self) -> list[_Pick]:
        if wants_standard(self.operator) and (first := next(self._proposed("smoke"), None)):
            return [first]
        picks = list(self._listed(self.declared)) or self._precision()
        if not picks and self.subject.manifest.harness.cases:
            picks = list(itertools.islice(self._proposed("smoke"), 1))
        plain = [pick for pick in picks if "fill" not in pick.case.extras]
        return sorted(plain or picks, key=lambda p: (p.case.elements < 256, abs(p.case.elements - 256)))[:1]

    def _precision(self) -> list[_Pick]:
        picks = list(self._proposed("standard")) if wants_standard(self.operator) else []
        picks += [*self._listed(self.declared), *self._generated()]
        picks += list(self._coverage(picks))
        picks += list(self._second_values(picks))
        grown = (pick for spec in self.grown if (pick := self._pick(spec)) and self._admits(pick.case))
        return _distinct([*picks, *grown])

    def _perf(self) -> list[_Pick]:
        picks = list(self._proposed("perf")) if wants_standard(self.operator) else []
        picks += self._listed(self.declared)
        return picks or sorted(self._precision(), key=lambda pick: pick.case.elements)[-1:]

    def _wanted(self, text: str) -> list[_Pick]:
        if row := self.places.get(text):
            self.objection = row.skip
            return [] if row.skip else list(self._listed([row.spec]))
        if listed := [spec for spec in self.declared if spec_name(spec) == text]:
            return list(self._listed(listed))
        known = _distinct([*self._precision(), *self._proposed("smoke"), *self._proposed("perf")])
        self.refused.clear()
        if named := [pick for pick in known if pick.case.name == text]:
            return named
        names = [*map(spec_name, self.declared), *(pick.case.name for pick in known)]
        if re.fullmatch(r".*\.(csv|ya?ml):\d+", text, re.IGNORECASE):
            raise UserError(f"{self.operator.name} has no case at {text}", remedy=suggest(text, self.places))
        return list(self._listed([spec_from_text(self.operator, text, names)]))

    def _listed(self, specs: Iterable[Spec]) -> Iterator[_Pick]:
        """The user's cases. One that is illegal on every rank count is an error, not an omission."""
        for listed in (spec for spec in specs if has_dtype(spec, self.variant)):
            errors = []
            ranked = list(self._ranked(listed))
            for spec in ranked:
                try:
                    case = resolve(self.operator, self.subject.soc, spec)
                except UserError as error:
                    errors.append(error)
                    continue
                if self._admits(case):
                    yield _Pick(spec, case)
                elif case.reaches(self.variant) and not self._sibling_takes(case):
                    self.refused.append(Refused(case.name, self.objection))
            if errors and len(errors) == len(ranked) and not self.ranks:
                raise errors[0]

    def _proposed(self, purpose: str) -> Iterator[_Pick]:
        for spec, case in self._legal(purpose, self.variant):
            if self._admits(case):
                yield _Pick(spec, case)

    def _generated(self) -> Iterator[_Pick]:
        """The variants share one draw, so the count is the operator's, and each takes those that reach it."""
        count = self.operator.generate
        drawn: dict[str, _Pick] = {}
        for pick in self._legal("generated", None, count * _DRAWS_PER_CASE) if count else ():
            drawn[pick.case.name] = pick
            if len(drawn) == count:
                break
        return (pick for pick in drawn.values() if self._admits(pick.case))

    def _legal(self, purpose: str, variant: Variant | None, limit: int | None = None) -> Iterator[_Pick]:
        """The backend's cases as they are, or else the common ones, fitted to `variant`."""
        subject = self.subject
        name = subject.manifest.harness.cases
        own = pkgutil.resolve_name(name)(subject, purpose) if name else None
        fitter = Fitter(
            subject,
            lambda case: self.refusal(case, variant) if variant else None,
            variant.profile.when if variant else None,
        )
        required = self._required_attrs()
        for proposal in itertools.islice(common_cases(subject, purpose) if own is None else own, limit):
            completed = {**proposal, **{key: value for key, value in required.items() if key not in proposal}}
            for ranked in self._ranked(completed) if has_dtype(proposal, self.variant) else ():
                spec = fitter.fit(ranked) if own is None else ranked
                if spec is None:
                    self.objection = fitter.objection
                elif (pick := self._pick(spec)) and (
                    spec is ranked or pick.case.elements <= _MAX_FITTED_ELEMENTS
                ):
                    yield pick

    def _coverage(self, picks: Sequence[_Pick]) -> Iterator[_Pick]:
        """Cases for the attr values, and the absent inputs, that the others leave out."""
        options: dict[str, Sequence[Any]] = {
            attr.name: attr.values or (False, True)
            for attr in self.operator.attrs
            if attr.values or attr.type == "bool"
        }
        options |= {tensor.name: (True, False) for tensor in self.operator.inputs if tensor.optional}
        combinations = itertools.product(*options.values())
        choices = [
            dict(zip(options, values, strict=True))
            for values in itertools.islice(combinations, _MAX_COMBINATIONS + 1)
        ]
        if len(choices) > _MAX_COMBINATIONS:
            choices = [{name: value} for name, values in options.items() for value in values]
        bases = _bases(picks, 30_000)
        for choice in choices:
            if not any(self._covers(pick.case, choice) for pick in bases):
                yield from itertools.islice(self._varied(bases, choice), 1)

    def _second_values(self, picks: Sequence[_Pick]) -> Iterator[_Pick]:
        """A case for each float attr that a kernel could ignore, or narrow to 16 bits, and pass the others.

        An axis of one element can hide the attr, as a softmax over one key hides its scale. So a case with such axes
        is joined by the one that has the fewest.
        """
        bases = _bases(picks, 4_000)
        fullest = sorted(bases, key=_unit_axes)
        for attr in self.operator.attrs:
            tried = list(dict.fromkeys(pick.case.attrs[attr.name] for pick in bases))
            if attr.type in ("float", "floats") and not attr.values and needs_second_value(tried):
                for order in (bases, fullest):
                    choices = ({attr.name: value} for value in second_values(tried[0]))
                    varied = (pick for choice in choices for pick in self._varied(order, choice))
                    yield from itertools.islice(varied, 1)

    def _varied(self, bases: Sequence[_Pick], choice: Spec) -> Iterator[_Pick]:
        varied = (self._pick(self._vary(base.spec, choice)) for base in bases)
        return (
            pick for pick in varied if pick and self._covers(pick.case, choice) and self._admits(pick.case)
        )

    def _covers(self, case: Case, choice: Spec) -> bool:
        state = {**{name: shape is not None for name, shape in case.binding.shapes.items()}, **case.attrs}
        return all(state[name] == value for name, value in choice.items())

    def _vary(self, spec: Spec, choice: Spec) -> Spec:
        attrs = {attr.name for attr in self.operator.attrs}
        shapes = {n: s for n, s in (spec.get("shapes") or {}).items() if s is not None or n not in choice}
        shapes |= {name: None for name, present in choice.items() if name not in attrs and not present}
        changes = {name: value for name, value in choice.items() if name in attrs}
        varied = {**spec, **changes, "shapes": shapes}
        if spec.get("name") is not None:
            absent = {name: None for name, shape in shapes.items() if shape is None}
            varied["name"] = f"{spec['name']},{spec_name({**absent, **changes})}"
        return varied

    def _required_attrs(self) -> dict[str, Any]:
        """For attrs without a default: the first of their `values`, or what the user's first case gives."""
        found: dict[str, Any] = {}
        for attr in self.operator.attrs:
            known = [*attr.values, *(spec[attr.name] for spec in self.declared if attr.name in spec)]
            if attr.default is None and (known or attr.type == "bool"):
                found[attr.name] = known[0] if known else False
        return found

    def _ranked(self, spec: Spec) -> Iterator[Spec]:
        counts = self.operator.ranks
        if not counts:
            yield spec
        elif "ranks" in spec:
            if not self.ranks or str(spec["ranks"]) in map(str, self.ranks):
                yield spec
        else:
            for count in (count for count in counts if not self.ranks or count in self.ranks):
                name = {} if spec.get("name") is None else {"name": f"{spec['name']},ranks:{count}"}
                yield {**spec, **name, "ranks": count}

    def _pick(self, spec: Spec) -> _Pick | None:
        if spec.get(EXTRAS) and spec.get("name") is None:
            # Cases of one shape that differ in their data need names of their own.
            marks = [value if isinstance(value, str) else key for key, value in spec[EXTRAS].items()]
            spec = {**spec, "name": ",".join([spec_name(spec), *marks])}
        try:
            return _Pick(spec, resolve(self.operator, self.subject.soc, spec))
        except UserError as error:
            self.objection = error.problems[0].message
            return None

    def _admits(self, case: Case) -> bool:
        if not case.reaches(self.variant):
            self.objection = f"`when: {self.variant.profile.when}` does not hold"
            return False
        objection = self.refusal(case, self.variant)
        self.objection = objection or self.objection
        return objection is None

    def _sibling_takes(self, case: Case) -> bool:
        return any(
            other.dtypes == self.variant.dtypes and case.reaches(other) and not self.refusal(case, other)
            for other in self.subject.manifest.variants
        )
