"""The families of Ascend C operators, and which one a file belongs to. Each is imported when a file needs it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Literal, Protocol

from opreg.document import Document
from opreg.errors import Problem, UserError, suggest
from opreg.hookspecs import Context
from opreg.model import Defaults, Operator, Variant
from opreg.plan import Harness, Unit

from .schema import attention as attention_keys

Name = Literal["aclnn", "attention", "formula", "kernel", "kinds", "matmul"]


class Family(Protocol):
    """A subpackage that answers the hooks of the same names for its own operators."""

    def defaults(self, document: Document) -> Defaults | None: ...

    def validate(self, operator: Operator, context: Context) -> Iterable[Problem]: ...

    def units(self, operator: Operator, variant: Variant, context: Context) -> Iterable[Unit]: ...

    def checks(self, operator: Operator, context: Context) -> Harness | None: ...


# The keys that only some families read: those families, and what the key needs.
_READERS: dict[str, tuple[tuple[Name, ...], str]] = {
    **dict.fromkeys(
        ("tile_length", "tile_rows"), (("formula",), "a kernel that is generated from a `formula`")
    ),
    **dict.fromkeys(
        ("cores", "block", "split_k", "bypass_l2"),
        (("formula", "matmul"), "a kernel that is generated from a `formula` or a kind of product"),
    ),
    "matmuls": (("matmul", "kernel"), "`kind: matmul` or a hand-written `kernel`"),
    **dict.fromkeys(
        ("transpose_a", "transpose_b", "bias"),
        (("matmul",), "`kind: matmul`; a hand-written kernel gives it to each of its `matmuls`"),
    ),
    **dict.fromkeys(attention_keys.ATTENTION, (("attention",), "the attention kinds")),
    "check_indices": (("kinds", "formula"), "a kind or a `formula` that takes indices"),
    "aclnn": (("aclnn",), "`kind: aclnn`"),
    "kernel": (("kernel",), "an operator without `kind`, since a kind brings its own kernel"),
}


def family_name(document: Document) -> Name:
    """Raises UserError for a file that belongs to none."""
    data = document.data
    if "kind" in data:
        return _by_kind(data["kind"], document)
    if "kernel" in data or any("kernel" in profile for profile in data.get("profiles", {}).values()):
        return "kernel"
    if "formula" in data:
        return "formula"
    remedy = "add one of them, such as `formula: y = x + 1`"
    raise UserError("the operator has no formula, kernel or kind", document.locate(), remedy)


def _by_kind(kind: str, document: Document) -> Name:
    from .kinds.signatures import SIGNATURES

    names: dict[str, Name] = {"aclnn": "aclnn", **dict.fromkeys(SIGNATURES, "kinds"), "matmul": "matmul"}
    names |= dict.fromkeys(attention_keys.KINDS, "attention")
    names["grouped_matmul"] = "matmul"
    if kind not in names:
        raise UserError(f'unknown kind "{kind}"', document.locate("kind"), suggest(kind, names))
    return names[kind]


def family_of(document: Document) -> Family:
    match family_name(document):
        case "aclnn":
            from . import aclnn

            return aclnn
        case "attention":
            from . import attention

            return attention
        case "formula":
            from . import formula

            return formula
        case "kernel":
            from . import kernel

            return kernel
        case "kinds":
            from . import kinds

            return kinds
        case "matmul":
            from . import matmul

            return matmul


def unread_keys(document: Document) -> Iterator[Problem]:
    """The keys of other families, which this one would silently ignore."""
    name = family_name(document)
    profiles = [(("profiles", profile), keys) for profile, keys in document.data.get("profiles", {}).items()]
    for path, keys in [((), document.data), *profiles]:
        for key, (readers, needs) in _READERS.items():
            if key in keys and name not in readers:
                place = document.locate(*path, key, key=True)
                yield Problem(f'"{key}" has no meaning here', place, f"remove it: it is for {needs}")
