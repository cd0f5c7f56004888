"""Preprocesses a user's C++ without a compiler, as planning must.

The compiler's and the toolkit's macros are not known, and their headers are not read. So a condition is true, false
or undecided. The code keeps every branch of an undecided one, and the compiler chooses later.
"""

from __future__ import annotations

import codecs
import posixpath
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path

from opreg.errors import UserError
from opreg.files.cpp.code import ELSE, ENDIF, IF, CppCode, fork
from opreg.files.cpp.integers import evaluate
from opreg.files.cpp.lexer import CONTINUES, OPENS, Part, Source, Token, header_of
from opreg.files.cpp.macros import Absent, Macro, Macros, Meanings

MAX_BYTES = 16 * 2**20
_MAX_DEPTH = 200  # of includes, as in GCC
_MAX_INCLUDES = 20_000
_KEYWORDS = ("defined", "true", "false", "and", "or", "not", "not_eq")


class CppReader:
    """Reads the C++ files of a project, each once. Paths start from `root`, or are absolute."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._sources: dict[Path, Source] = {}

    def unreadable(self, path: str) -> str | None:
        """Why a compiler could not take this file, if it could not."""
        file = self._root / path
        try:
            if not file.is_file():
                return "is a folder" if file.is_dir() else "does not exist"
            if file.stat().st_size > MAX_BYTES:
                return f"is larger than {MAX_BYTES // 2**20} MiB"
            with file.open("rb") as stream:
                if stream.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
                    return "is saved as UTF-16, which compilers do not read"
        except (OSError, ValueError) as error:
            return f"cannot be read ({getattr(error, 'strerror', error)})"
        return None

    def source(self, path: str) -> Source | None:
        """The file, if it is readable. Like a compiler, this takes any file for UTF-8."""
        if self.unreadable(path):
            return None
        real = (self._root / path).resolve()
        if real not in self._sources:
            self._sources[real] = Source(real.read_bytes().decode("utf-8-sig", "replace"), path)
        return self._sources[real]

    def preprocess(
        self,
        path: str,
        includes: Sequence[str] = (),
        defines: Mapping[str, str | None] | None = None,
        foreign: Callable[[str], bool] = lambda _: True,
        kept: Collection[str] = (),
        *,
        locate: Callable[[str], str | None] | None = None,
    ) -> CppUnit:
        """A file with the headers that it finds in `includes`. Raises UserError if it expands without bound.

        `defines` holds the command line's macros, with None for -U. A name that nothing defines is undefined, unless
        it is `foreign`: the compiler, or a header that is not found, may define it. The macros in `kept` are left
        as they are written. `locate` may give the path of a header that no folder has.
        """
        run = _Run(self, includes, Macros(foreign, kept), locate)
        for name, value in (defines or {}).items():
            run.define(Source(f"{name} {value or ''}", "<command line>").tokens(), undo=value is None)
        if source := self.source(path):
            run.read(source, path)
        return CppUnit(run)


class CppUnit(CppCode):
    """The code of a unit, with what its directives said."""

    def __init__(self, run: _Run) -> None:
        run.flush()
        super().__init__(run.done)
        self.each_condition = tuple(run.undecided)  # of the `#if`s that are left to the compiler
        self.conditions = CppCode.join(run.undecided)
        self.named = frozenset(run.named)  # the macros that a directive defines, or asks for
        self.defined = frozenset(run.defined)
        self.headers = tuple(run.headers)  # the paths of those that were read
        self.elsewhere = run.elsewhere  # the path that `locate` gave, by the name in the #include
        self.missing = tuple(run.missing)  # the names of those that were not found
        self._skipped = run.skipped
        self._macros = run.macros

    def expand(self, text: str) -> CppCode:
        """What this text would come to at the end of the unit."""
        return CppCode(self._macros.expand(Source(text).tokens()))

    def skipped(self) -> CppCode:
        """The code that a false condition leaves out, as it is written."""
        return CppCode.join(CppCode(source.tokens(part)) for source, part in self._skipped)


class _Conditional:
    """An open `#if`."""

    def __init__(self, *, settled: bool) -> None:
        self.settled = settled  # no later branch can be taken
        self.live = False  # the current one can
        self.before: dict[str, Meanings] | None = None  # the macros, from the first undecided branch on
        self.after: list[dict[str, Meanings]] = []  # those that each earlier branch left


class _Run:
    """The state of preprocessing one unit."""

    def __init__(
        self,
        reader: CppReader,
        includes: Sequence[str],
        macros: Macros,
        locate: Callable[[str], str | None] | None,
    ) -> None:
        self.macros = macros
        self.headers: dict[str, None] = {}
        self.elsewhere: dict[str, str] = {}
        self.missing: dict[str, None] = {}
        self._locate = locate
        self.done: list[Token] = []
        self.undecided: list[CppCode] = []
        self.skipped: list[tuple[Source, Part]] = []
        self.named: set[str] = set()
        self.defined: set[str] = set()
        self._reader = reader
        self._includes = includes
        self._waiting: list[Token] = []  # not yet expanded, since a macro's arguments may go on after an #if
        self._reading: list[Source] = []
        self._once: set[Source] = set()
        self._included = 0

    def flush(self) -> None:
        self.done += self.macros.expand(self._waiting)
        self._waiting = []

    def read(self, source: Source, path: str) -> None:
        # A header may include itself under a condition that is undecided here, and so never ends.
        if source in self._once or self._reading.count(source) > 1:
            return
        self._reading.append(source)
        opened: list[_Conditional] = []
        for part in source.parts:
            live = not opened or opened[-1].live
            if part.directive in OPENS:
                opened.append(_Conditional(settled=not live))
                self._branch(opened[-1], source, part)
            elif part.directive in CONTINUES and opened:
                self._branch(opened[-1], source, part)
            elif part.directive == "endif" and opened:
                self._close(opened.pop(), source, part)
            elif live:
                self._obey(source, part, path)
            elif part.directive is None:
                self.skipped.append((source, part))
        self._reading.pop()

    def _obey(self, source: Source, part: Part, path: str) -> None:
        tokens = source.tokens(part)
        if part.directive is None:
            self._waiting += tokens
        elif part.directive in ("define", "undef"):
            self.define(tokens, undo=part.directive == "undef")
        elif part.directive == "include":
            self._include(tokens, posixpath.dirname(path))
        elif part.directive == "pragma" and [token.text for token in tokens] == ["once"]:
            self._once.add(source)

    def define(self, tokens: list[Token], *, undo: bool) -> None:
        if not tokens:
            return
        self.flush()
        name = tokens[0].text
        self.macros.table[name] = (Absent.UNDEFINED if undo else Macro.parse(tokens[1:]),)
        if not undo:
            self.named.add(name)
            self.defined.add(name)

    def _include(self, tokens: list[Token], beside: str) -> None:
        written = header_of(tokens)
        choices = [] if written else CppCode(self.macros.expand(tokens)).choices()
        for header in filter(None, [written, *(header_of(each.tokens) for each in choices)]):
            self._included += 1
            if len(self._reading) > _MAX_DEPTH or self._included > _MAX_INCLUDES:
                remedy = "give each header `#pragma once`, and nest fewer of them"
                raise UserError("this is one #include too many", tokens[0].location, remedy)
            path = self._find(header.name, (beside, *self._includes) if header.quoted else self._includes)
            if path and (source := self._reader.source(path)):
                self.headers[path] = None
                self.read(source, path)

    def _find(self, header: str, folders: Sequence[str]) -> str | None:
        for folder in folders:
            path = posixpath.normpath(posixpath.join(folder, header.replace("\\", "/")))
            if not self._reader.unreadable(path):
                return path
        if self._locate and (found := self._locate(header)):
            self.elsewhere[header] = found
        else:
            self.missing[header] = None
        return self.elsewhere.get(header)

    def _branch(self, conditional: _Conditional, source: Source, part: Part) -> None:
        """Start the branch that this directive opens."""
        if conditional.live and conditional.before is not None:
            self.flush()
            conditional.after.append(dict(self.macros.table))
            # A header is read once, so what one branch has included may serve the next too.
            self.macros.admit(conditional.before)
        truth = False if conditional.settled else self._truth(source, part)
        conditional.live = truth is not False
        conditional.settled = conditional.settled or truth is True
        if conditional.live and conditional.before is not None:
            self._waiting.append(fork(ELSE, source, part.start))
        elif truth is None:
            conditional.before = dict(self.macros.table)
            self._waiting.append(fork(IF, source, part.start))

    def _close(self, conditional: _Conditional, source: Source, part: Part) -> None:
        if conditional.before is None:
            return
        tables = conditional.after
        if not conditional.settled:
            self._waiting.append(fork(ELSE, source, part.start))
            tables = [*tables, conditional.before]
        self._waiting.append(fork(ENDIF, source, part.start))
        if any(table != self.macros.table for table in tables):
            self.flush()
            for table in reversed(tables):
                self.macros.admit(table)

    def _truth(self, source: Source, part: Part) -> bool | None:
        tokens = source.tokens(part)
        if part.directive == "else":
            return True
        if part.directive in ("if", "elif"):
            return self._evaluate(tokens)
        if not tokens:
            return None
        name = tokens[0].text
        self.named.add(name)
        if part == source.guard:
            self._once.add(source)
            return name not in self.macros.table or not self.macros.is_defined(name)
        defined = self.macros.is_defined(name)
        if defined is None:
            return None
        return defined == (part.directive in ("ifdef", "elifdef"))

    def _evaluate(self, tokens: list[Token]) -> bool | None:
        written = CppCode(tokens)
        self.named.update(
            written.at(at + 2 if written.at(at + 1) == "(" else at + 1) for at in written.find("defined")
        )
        condition = CppCode(self.macros.expand(tokens, condition=True))
        value = evaluate(list(self._without_undefined(condition)))
        if value is None:
            self.undecided.append(CppCode(self.macros.expand(condition.tokens)))
            return None
        return bool(value)

    def _without_undefined(self, condition: CppCode) -> Iterable[str]:
        """A name that is surely no macro counts as 0. If it is called, it is a macro that was not seen."""
        for index, text in enumerate(condition.texts):
            is_name = text.isidentifier() and text not in _KEYWORDS and condition.at(index + 1) != "("
            yield "0" if is_name and self.macros.is_defined(text) is False else text
