"""From a registry file to an Operator, with all of the file's mistakes reported together."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from opreg.document import Document
from opreg.errors import Location, Problem, UserError, nearest, raise_errors, suggest
from opreg.files.strict_yaml import read_document
from opreg.formula import formula_defaults
from opreg.model import Defaults, Operator
from opreg.registry.index import AUTO, all_names, find_file, forward_of, has_file
from opreg.registry.outlines import ValidOutlines
from opreg.registry.parse import parse_leniently, with_defaults
from opreg.registry.rules import check_rules, check_text, unused_attrs
from opreg.registry.schema import Validator
from opreg.registry.storage import check_storage

FORMAT = 1


class Backend(Protocol):
    """What reading a file asks of its backend."""

    def schema(self) -> Mapping[str, Mapping[str, Any]]: ...

    def defaults(self, document: Document) -> Defaults | None: ...


class Backends(Protocol):
    """The backends that a file can name."""

    @property
    def names(self) -> list[str]: ...

    def backend(self, name: str) -> Backend: ...


class _Reading(NamedTuple):
    operator: Operator
    defaults: Defaults
    warnings: tuple[Problem, ...] = ()


class Registry:
    """Reads the operators of one project."""

    def __init__(self, root: Path, plugins: Backends, valid: ValidOutlines | None = None) -> None:
        self._root = root
        self._plugins = plugins
        self._valid = valid or ValidOutlines()
        self._validators: dict[str, Validator] = {}

    def backend_of(self, name: str) -> str:
        """An operator's `backend`, whatever else is wrong with its file. Raises UserError."""
        name = forward_of(self._root, name) or name
        document, _ = read_document(self._root, find_file(self._root, name))
        return str(document.data.get("backend", "")).lower()

    def read(self, name: str) -> tuple[Operator, tuple[Problem, ...]]:
        """The operator and the warnings about it. Raises UserError."""
        operator, _, warnings = self._read(name)
        if operator.backward is None or operator.document.data["backward"] == AUTO:
            return operator, warnings
        from opreg.registry.backward import signature_problems

        other = self._read(operator.backward).operator
        return operator, raise_errors([*warnings, *signature_problems(operator, other)])

    def _read(self, name: str) -> _Reading:
        if forward := forward_of(self._root, name):
            return self._derive(name, self._read(forward))
        reading = self._parse(name, *read_document(self._root, find_file(self._root, name)))
        if reading.operator.backward is not None:
            self._check_backward(reading.operator, reading.defaults)
        return reading

    def _check_backward(self, operator: Operator, defaults: Defaults) -> None:
        from opreg.registry.backward import check_differentiable

        check_differentiable(operator)
        name, location = str(operator.backward), operator.document.locate("backward")
        if operator.document.data["backward"] != AUTO:
            if not has_file(self._root, name) and forward_of(self._root, name) in (None, operator.name):
                others = [each for each in all_names(self._root) if each != operator.name]
                raise UserError(f'there is no operator "{name}"', location, suggest(name, [AUTO, *others]))
        elif has_file(self._root, name):
            remedy = f"write `backward: {name}` to use that file, or remove the file"
            raise UserError(f"`auto` derives {name}, which has a file of its own", location, remedy)
        elif defaults.backward is None:
            remedy = f"write its gradient as an operator of its own, and name that: `backward: {name}`"
            raise UserError(f"no gradient can be derived for {operator.name}", location, remedy)

    def _derive(self, name: str, reading: _Reading) -> _Reading:
        """Warnings about its keys are dropped, since the user has not written them."""
        from opreg.registry.backward import blamed_on_key, derived_document

        forward = reading.operator
        if forward.document.data.get("backward") != AUTO:
            remedy = f"`backward: auto` in {forward.document.file} would derive it"
            raise UserError(f'there is no operator "{name}"', remedy=remedy)
        document = derived_document(forward, reading.defaults)
        try:
            return self._parse(name, document, ())._replace(warnings=())
        except UserError as error:
            raise UserError.of(blamed_on_key(error.problems, name, document)) from None

    def _parse(self, name: str, document: Document, earlier: Sequence[Problem]) -> _Reading:
        problems = list(earlier)
        try:
            document = self._with_backend(document)
            backend = document.data["backend"]
            if backend not in self._validators:
                self._validators[backend] = Validator(self._plugins.backend(backend).schema(), self._valid)
            document, faults = self._validators[backend].check(document)
            problems += faults
            raise_errors(() if document.data else problems)
            raise_errors(check_text(document))
            defaults = self._plugins.backend(backend).defaults(document) or _implied(document)
            operator, mistakes = parse_leniently(name, with_defaults(document, defaults), defaults)
        except UserError as error:
            # What a file lacks as a whole is likely to follow from the part that was refused.
            later = [p for p in error.problems if not problems or p.location != Location(document.file)]
            raise UserError.of([*problems, *later]) from None
        warnings = raise_errors(
            [*problems, *mistakes, *check_rules(operator), *check_storage(operator, defaults)]
        )
        # Beside a mistake, an attr may only seem unused.
        return _Reading(operator, defaults, (*warnings, *unused_attrs(operator, defaults)))

    def _with_backend(self, document: Document) -> Document:
        version = document.data.get("schema", FORMAT)
        if isinstance(version, int) and version > FORMAT:
            message = f"the file has format {version}, and this opreg reads up to {FORMAT}"
            raise UserError(message, document.locate("schema"), "upgrade opreg")
        known = self._plugins.names
        if "backend" not in document.data:
            for key in document.data:
                if nearest(key, ["backend"]):
                    raise UserError(
                        f'unknown key "{key}"', document.locate(key, key=True), 'did you mean "backend"?'
                    )
            raise UserError('the file needs the key "backend"', document.locate(), suggest("", known))
        given = str(document.data["backend"] or "")
        backend = next((name for name in known if name.lower() == given.lower()), None)
        if backend is None:
            raise UserError(f'unknown backend "{given}"', document.locate("backend"), suggest(given, known))
        return replace(document, data={**document.data, "backend": backend})


def _implied(document: Document) -> Defaults:
    return formula_defaults(document) if "formula" in document.data else Defaults()
