"""Decides which kinds of core a unit is compiled for."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable
from typing import NamedTuple

from opreg.files.cpp.code import CppCode, as_written
from opreg.files.cpp.kernels import CUBE, KERNEL_WORDS, MIXED, VECTOR, CppKernels, Shape
from opreg.files.cpp.lexer import Source
from opreg.hostmodel.arguments import CoreRules

# Preprocessing with this header leaves in the output the words that tell about kernels.
PROBE = "model/kernel_words.h"


class Shapes(NamedTuple):
    """The blocks that a unit's kernels run in."""

    used: frozenset[Shape]
    default: Shape  # of a kernel that does not state its own


def judge(pieces: Iterable[CppCode], rules: CoreRules) -> Shapes:
    kernels = CppKernels(CppCode.join(pieces))
    used, default = kernels.stated_shapes, kernels.default
    if not kernels.shared_task:
        if rules.deduces == "never" or (rules.deduces == "alone" and kernels.several):
            default = MIXED
        elif rules.cores:
            default = {"cube": CUBE, "vec": VECTOR, "mix": MIXED}[rules.cores]
    if not rules.qualifiers:
        used = {kernels.task(each) or default for each in kernels.functions if each.body}
        return Shapes(frozenset(used or {default}), default if len(used) != 1 else next(iter(used)))
    if not used or not kernels.all_stated:
        used.add(default)
    elif len(used) == 1:
        (default,) = used
    return Shapes(frozenset(used), default)


def code_from(output: str, paths: Collection[str]) -> list[CppCode]:
    """What a preprocessor's output holds about kernels from the files with these real paths."""
    texts: dict[str, list[str]] = {}
    for piece in f"\n{output}".split("\n# ")[1:]:
        marker, _, text = piece.partition("\n")
        texts.setdefault(marker.partition('"')[2].rpartition('"')[0], []).append(text)
    own = (Source("\n".join(parts)) for name, parts in texts.items() if _real_path(name) in paths)
    return [CppCode.join(as_written(source)) for source in own if source.mentions(KERNEL_WORDS)]


def _real_path(literal: str) -> str:
    """The file that a line marker names. clang writes a byte beyond ASCII in octal."""
    return os.path.realpath(os.fsdecode(os.fsencode(literal).decode("unicode_escape").encode("latin-1")))
