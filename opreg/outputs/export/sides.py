"""Which declarations the host needs, and which the device: each side gets those that its entry points reach."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

from opreg.files.cpp.code import CppCode
from opreg.outputs.export.declarations import Declaration


class Names:
    """Finds what some code refers to. It may find too much, as it knows nothing of types or of local names."""

    def __init__(self, declarations: Sequence[Declaration]) -> None:
        self._by_name: dict[str, list[Declaration]] = defaultdict(list)
        for each in declarations:
            for name in each.names:
                self._by_name[name].append(each)
        self._namespaces = {name for each in declarations for name in each.scope}
        self._used = {
            each.code.at(-2 % len(each.code)) for each in declarations if each.code.find("using", "namespace")
        }

    def reach(self, roots: Iterable[Declaration], takes: Callable[[Declaration], bool]) -> set[Declaration]:
        reached = set(roots)
        waiting = list(reached)
        while waiting:
            user = waiting.pop()
            for each in self.referred(user.code, user.scope):
                if each not in reached and takes(each):
                    reached.add(each)
                    waiting.append(each)
        return reached

    def referred(self, code: CppCode, scope: tuple[str, ...]) -> Iterator[Declaration]:
        for index, text in enumerate(code.texts):
            if text not in self._by_name or code.at(index - 1) in (".", "->"):
                continue
            found = self._by_name[text]
            qualifier = code.at(index - 2) if code.at(index - 1) == "::" else ""
            if qualifier in self._namespaces:
                yield from (each for each in found if qualifier in each.scope[-1:])
            elif qualifier in ("AscendC", "std"):
                continue
            elif qualifier.isidentifier():  # an alias, a class, or a keyword before the global scope
                yield from found
            else:
                # A function may be found through its arguments.
                yield from [each for each in found if self._is_visible(each, scope)] or (
                    each for each in found if each.head and code.at(index + 1) in ("(", "<")
                )

    def _is_visible(self, declaration: Declaration, scope: tuple[str, ...]) -> bool:
        own = declaration.scope
        return scope[: len(own)] == own or own[-1] in self._used


def device_side(declarations: Sequence[Declaration], kernels: Iterable[Declaration]) -> set[Declaration]:
    """The kernels, what they reach, and what acts on them unnamed, such as a macro that configures Ascend C."""
    names = Names(declarations)
    reached = names.reach([*kernels, *filter(_configures, declarations)], _runs_on_device)
    while True:
        files = {each.file for each in reached if not each.directive}
        unnamed = {each for each in declarations if not (each.names or each.directive) and each.file in files}
        unnamed = {each for each in unnamed - reached if _runs_on_device(each)}
        if not unnamed:
            return reached
        reached = names.reach(reached | unnamed, _runs_on_device)


def host_side(declarations: Sequence[Declaration], callers: Iterable[CppCode]) -> set[Declaration]:
    """What the callers reach. They stand outside every namespace."""
    names = Names(declarations)
    roots = [each for code in callers for each in names.referred(code, ()) if _runs_on_host(each)]
    return names.reach(roots, _runs_on_host)


def with_surroundings(declarations: Sequence[Declaration], chosen: set[Declaration]) -> list[Declaration]:
    """The chosen ones in order, with the standard headers and the pragmas of their files."""
    files = {each.file for each in chosen if not each.directive}
    return [each for each in declarations if each in chosen or (each.file in files and _surrounds(each))]


def _configures(declaration: Declaration) -> bool:
    code = declaration.code
    if declaration.include:
        return declaration.include.quoted and not declaration.include.name.startswith("acl/")
    takes_arguments = code.at(1) == "(" and not code.tokens[1].spaced
    return declaration.directive in ("undef", "error") or (
        declaration.directive == "define" and not takes_arguments
    )


def _surrounds(declaration: Declaration) -> bool:
    if declaration.directive == "pragma":
        return not declaration.code.has_any(("once", "visibility"))
    return declaration.include is not None and not declaration.include.quoted


def _runs_on_host(declaration: Declaration) -> bool:
    return not declaration.head.has_any(("__aicore__", "__global__"))


def _runs_on_device(declaration: Declaration) -> bool:
    """A function must say so, perhaps through a macro."""
    head = declaration.head
    marks = [text for text in head.texts[:-1] if text.startswith("__") or (text.isupper() and len(text) > 2)]
    return len(head) <= 1 or bool(marks) or "constexpr" in head
