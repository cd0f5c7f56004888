"""A wheel's type stub, from which editors and type checkers learn its functions."""

from __future__ import annotations

import keyword
import re
from collections.abc import Mapping, Sequence

from opreg.runtime.describing import REQUIRED, Parameter, docstring, python_parameters, result_annotation
from opreg.runtime.manifest import Manifest
from opreg.runtime.signature import NORMALIZED_SHAPE, signature

# An operator's name starts with a letter, so it hides none of these.
_HEAD = """\
import builtins as _builtins
import typing as _typing

_Tensor = _typing.TypeVar("_Tensor")  # a NumPy array or a torch tensor

MANIFEST: _builtins.dict[_builtins.str, _typing.Any]
"""
_SPELLINGS = {"Tensor": "_Tensor", "Sequence": "_typing.Sequence", "None": "None"}


def stub(manifests: Mapping[str, Manifest]) -> str:
    classes = [_function(manifest) for name, manifest in manifests.items() if not keyword.iskeyword(name)]
    return "\n".join([_HEAD, *classes])


def _function(manifest: Manifest) -> str:
    operator = manifest.operator
    forms = [python_parameters(operator)]
    if signature(operator).takes_normalized_shape:
        first, *rest = forms[0]
        forms.append([first, Parameter(NORMALIZED_SHAPE, "int | Sequence[int]"), *rest])
    lines = [f"class _{operator.name}_function:", "    evidence: _builtins.str | None"]
    lines.append("    binding: _builtins.str")
    lines.append("    backward: _typing.Callable[..., _typing.Any] | None")
    for form in forms:
        if len(forms) > 1:
            lines.append("    @_typing.overload")
        lines.append(f"    def __call__({_parameters(form)}) -> {_spell(result_annotation(operator))}:")
        lines.append(f"        {docstring(manifest)!r}")
    return "\n".join([*lines, "", f"{operator.name}: _{operator.name}_function", ""])


def _parameters(parameters: Sequence[Parameter]) -> str:
    words = ["_self", "/"]
    optional = False  # Python allows no required parameter after an optional one
    for each in parameters:
        if each.keyword_only and "*" not in words:
            words.append("*")
        optional = optional or each.default is not REQUIRED
        words.append(f"{each.name}: {_spell(each.annotation)}{' = ...' if optional else ''}")
    return ", ".join(words)


def _spell(annotation: str) -> str:
    return re.sub(r"\w+", lambda word: _SPELLINGS.get(word[0], f"_builtins.{word[0]}"), annotation)
