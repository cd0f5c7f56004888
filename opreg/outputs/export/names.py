"""What an exported operator and its parts are called."""

from __future__ import annotations

from functools import cached_property

from opreg.model import Operator
from opreg.planning.abi.names import cpp_name

# The entry's other parameters and locals.
_TAKEN = ("workspace", "tiling", "data")


def camel_case(name: str) -> str:
    return "".join(word[:1].upper() + word[1:] for word in name.split("_"))


class Naming:
    """The type ends in Custom, as CANN has an Acosh of its own, and the C library a function of that name."""

    def __init__(self, operator: Operator) -> None:
        self._operator = operator
        self.type = camel_case(operator.name.lower().removesuffix("_custom")) + "Custom"
        # CANN finds the kernel's file and entry by this rule, in cmake/asc/fwk_modules/util/ascendc_impl_build.py.
        self.stem = "".join(f"_{c.lower()}" if c.isupper() else c for c in self.type).lstrip("_")
        self.library = f"{self.stem.removesuffix('_custom')}_ops"  # the namespace of its helpers

    @cached_property
    def tensors(self) -> dict[str, str]:
        """Each tensor's name, by its name in Args."""
        return {cpp_name(tensor.name): tensor.name for tensor in self._operator.tensors}

    def address(self, tensor: str) -> str:
        """The entry's parameter."""
        return f"{tensor}Address" if tensor in _TAKEN else cpp_name(tensor)

    def key(self, role: str) -> str:
        """The macro of a tiling key."""
        return f"{self.stem}_KEY_{role}".upper()
