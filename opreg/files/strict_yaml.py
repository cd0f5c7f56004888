"""Strict YAML that keeps positions.

Scalars follow YAML 1.2: `1e-3` is a number, `010` is ten, and `no` and `910_93` are text.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from opreg.document import Document, KeyPath, Place
from opreg.errors import Location, Problem, UserError, raise_errors
from opreg.files.text import Text, locate_offset, lookalike, read_text

MAX_BYTES = 1 << 20
MAX_DEPTH = 32
MAX_VALUES = 50_000  # after aliases are expanded

_PARSER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_INTEGER = re.compile(r"[-+]?[0-9]{1,30}|0x[0-9a-fA-F]{1,30}")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_SPECIAL = re.compile(r"[-+]?\.inf|\.nan", re.IGNORECASE)
_PROSE = ("description", "name")  # their values may hold any punctuation


def resolve_scalar(text: str) -> Any:
    """The value of an unquoted scalar."""
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    if _INTEGER.fullmatch(text):
        return int(text, 16 if "x" in text else 10)
    if _FLOAT.fullmatch(text):
        return float(text)
    return float(text.replace(".", "")) if _SPECIAL.fullmatch(text) else text


def read_source(root: Path, file: str) -> Text:
    """A YAML file's text. Raises UserError."""
    return read_text(root, file, MAX_BYTES, "a long list of cases belongs in a CSV file: `cases: cases.csv`")


def load_document(root: Path, file: str, *, allow_empty: bool = False) -> Document:
    """Read a YAML file that holds one map. Raises UserError."""
    document, problems = read_document(root, file, allow_empty=allow_empty)
    raise_errors(problems)
    return document


def read_document(root: Path, file: str, *, allow_empty: bool = False) -> tuple[Document, list[Problem]]:
    """Like `load_document`, but repeated keys are returned, to be reported with the file's other mistakes."""
    text = read_source(root, file).content
    reader = _Reader(file, text.split("\n"), yaml.parse(text, _PARSER))
    try:
        top = reader.read_stream()
    except yaml.YAMLError as error:
        raise UserError.of(reader.lookalikes or _explain(error, file, text)) from None
    if reader.lookalikes:
        raise UserError.of(reader.lookalikes)
    if top is None or top.value is None:
        if allow_empty:
            return Document(file, {}), []
        raise UserError("the file is empty", Location(file), "start with `backend:` and `formula:`")
    if not isinstance(top.value, dict):
        remedy = "write `key: value` lines, with a space after each colon"
        raise UserError("the file must hold keys and their values", top.start, remedy)
    places: dict[KeyPath, Place] = {}
    spellings: dict[KeyPath, str] = {}
    data = _unfold(top, (), places, spellings)
    return Document(file, data, places, spellings=spellings), reader.repeats


@dataclass
class _Node:
    """A scalar, a list of nodes, or a dict of (key's place, node)."""

    value: Any
    start: Location
    text: Location
    size: int = 1
    height: int = 0
    spelling: str = ""


@dataclass
class _Reader:
    file: str
    lines: list[str]
    events: Iterator[Any]
    anchors: dict[str, _Node] = field(default_factory=dict)
    repeats: list[Problem] = field(default_factory=list)
    lookalikes: list[Problem] = field(default_factory=list)
    count: int = 0

    def read_stream(self) -> _Node | None:
        top = None
        for event in self.events:
            if isinstance(event, yaml.DocumentStartEvent):
                node = self._read(next(self.events), 0)
                if top is not None and top.value is not None and node.value is not None:
                    raise UserError("a second YAML document", self._at(event), "keep one operator per file")
                top = top if node.value is None else node
        return top

    def _at(self, event: Any) -> Location:
        return Location(self.file, event.start_mark.line + 1, event.start_mark.column + 1)

    def _read(self, event: Any, depth: int, *, prose: bool = False) -> _Node:
        start = self._at(event)
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise UserError(
                    f"*{event.anchor} names no anchor", start, "define it earlier, or quote the text"
                )
            node = self.anchors[event.anchor]
            self._spend(node.size, depth + node.height, start)
            return node
        if event.tag and not event.tag.endswith(":str"):
            raise UserError(
                f"the YAML tag {event.tag} is not supported", start, "remove it, or quote the text"
            )
        before = self.count
        self._spend(1, depth, start)
        if isinstance(event, yaml.ScalarEvent):
            node = self._scalar(event, start, prose=prose)
        elif isinstance(event, yaml.SequenceStartEvent):
            items = [self._read(each, depth + 1) for each in self._until(yaml.SequenceEndEvent)]
            node = _Node(items, start, start, height=1 + max((each.height for each in items), default=0))
        else:
            entries = self._mapping(depth + 1)
            node = _Node(
                entries, start, start, height=1 + max((n.height for _, n in entries.values()), default=0)
            )
        node.size = self.count - before
        if event.anchor:
            self.anchors[event.anchor] = node
        return node

    def _spend(self, values: int, depth: int, start: Location) -> None:
        self.count += values
        if self.count > MAX_VALUES:
            message = f"more than the limit of {MAX_VALUES:,} values, with aliases expanded"
            raise UserError(message, start, "a long list of cases belongs in a CSV file")
        if depth > MAX_DEPTH:
            raise UserError.of([_too_deep(start)])

    def _until(self, end: type) -> Iterator[Any]:
        while not isinstance(event := next(self.events), end):
            yield event

    def _scalar(self, event: Any, start: Location, *, prose: bool) -> _Node:
        if event.style in ("|", ">"):
            body = next((line for line in self.lines[start.line :] if line.strip()), "")
            return _Node(
                event.value, start, Location(self.file, start.line + 1, len(body) - len(body.lstrip()) + 1)
            )
        if event.style or event.tag:
            return _Node(event.value, start, start._replace(column=start.column + 1))
        if not prose and (problem := lookalike(event.value, start)):
            self.lookalikes.append(problem)
        return _Node(resolve_scalar(event.value), start, start, spelling=event.value)

    def _mapping(self, depth: int) -> dict[str, tuple[Location, _Node]]:
        own: dict[str, tuple[Location, _Node]] = {}
        merged: dict[str, tuple[Location, _Node]] = {}
        for event in self._until(yaml.MappingEndEvent):
            if not isinstance(event, yaml.ScalarEvent):
                raise UserError(
                    "a key must be a plain name", self._at(event), "check the brackets and colons"
                )
            key, place = event.value, self._read(event, depth).start
            node = self._read(next(self.events), depth, prose=key in _PROSE)
            if key == "<<":
                for source in node.value if isinstance(node.value, list) else [node]:
                    if not isinstance(source.value, dict):
                        raise UserError("<< merges only maps", place, "give it the alias of a map")
                    merged = source.value | merged
            elif key in own:
                remedy = f"it is first given at {own[key][0]}; keep one of the two"
                self.repeats.append(Problem(f'the key "{key}" is repeated', place, remedy))
            else:
                own[key] = (place, node)
        return merged | own


def _unfold(node: _Node, path: KeyPath, places: dict[KeyPath, Place], spellings: dict[KeyPath, str]) -> Any:
    if type(node.value) in (int, float):
        spellings[path] = node.spelling
    if not isinstance(node.value, list | dict):
        return node.value
    is_list = isinstance(node.value, list)
    entries = {i: (each.start, each) for i, each in enumerate(node.value)} if is_list else dict(node.value)
    data = {}
    for key, (place, child) in entries.items():
        places[(*path, key)] = Place(place, child.start, child.text)
        data[key] = _unfold(child, (*path, key), places, spellings)
    return list(data.values()) if is_list else data


def _too_deep(location: Location) -> Problem:
    return Problem(f"nested deeper than the limit of {MAX_DEPTH} levels", location, "check the brackets")


def _explain(error: yaml.YAMLError, file: str, text: str) -> list[Problem]:
    """A parser fails some way after a tab or a look-alike character, so search the lines up to its mark."""
    mark = getattr(error, "problem_mark", None)
    if mark is None:
        control = re.search(r"[^\t\n -~\x85\xa0-\ufffd\U00010000-\U0010ffff]", text)
        before = text[: control.start() if control else 0]
        location = locate_offset(file, before, len(before))
        return [Problem("a control character", location, "delete it, and save the file as UTF-8 text")]
    if "nesting depth" in str(error):  # libyaml scans ahead, and can meet its own limit first
        return [_too_deep(Location(file, mark.line + 1, mark.column + 1))]
    lines = text.split("\n")[: mark.line + 1]
    problems = []
    for number, line in enumerate(lines, 1):
        code = re.split(r"(?:^|\s)#", line)[0]
        if code.startswith("```"):
            problems.append(Problem("a Markdown fence", Location(file, number), "delete the lines with ```"))
        elif code.strip() and (tab := re.match(r"( *)\t", code)):
            location = Location(file, number, len(tab[1]) + 1)
            problems.append(Problem("a tab in the indentation", location, "YAML indents with spaces only"))
        elif not code.lstrip("- ").startswith(tuple(f"{key}:" for key in _PROSE)):
            problems += filter(None, [lookalike(code, Location(file, number))])
    context = getattr(error, "context", None) or ""
    opened = getattr(error, "context_mark", None)
    remedy = "check the indentation and the space after each colon, and quote a value that holds ': ' or ' #'"
    if "flow" in context and opened:
        remedy = f"close the bracket opened at line {opened.line + 1}, and quote a value that holds brackets"
    message = f"invalid YAML: {getattr(error, 'problem', '')} {context}".strip()
    return problems or [Problem(message, Location(file, mark.line + 1, mark.column + 1), remedy)]
