"""What the scripts of formulas with axes share: their one kernel of the index IR, and its extents and addresses."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from opreg.backend import (
    LAST_AXIS,
    LEADING,
    ONE,
    ZERO,
    Axis,
    Buffer,
    Extent,
    Formula,
    Index,
    Indirect,
    Lowered,
    cpp_name,
    ordered,
)
from opreg.errors import UserError
from opreg.hardware import Soc
from opreg.model import Operator, Tensor

from .interface import Interface, Quantity, View, add_runs, last_axis, leading
from .text import identifier

_KERNELS = {
    "Sort": "sort",
    "OuterReduce": "reduce along another axis than the last",
    "Scan": "compute cumsum",
}


def refusal(formula: Formula, what: str) -> UserError:
    """It stands at the formula's last product, or else at its first form with axes."""
    products = [node for node in ordered(formula.syntax.outputs.values()) if node.op == "matmul"]
    place = formula.syntax.places[products[-1] if products else formula.first_with_axes]
    return UserError(
        f"a TileLang kernel cannot {what}", place, "use `backend: ascendc`, which takes every form"
    )


def require_one_kernel(formula: Formula, lowered: Lowered) -> None:
    """Raises UserError unless the schedule is one product, or one nest that works along its rows."""
    families = [kernel.family for kernel in lowered.schedule.kernels]
    if lacking := [_KERNELS[family] for family in families if family in _KERNELS]:
        raise refusal(formula, lacking[0])
    if len(families) > 1:
        raise refusal(formula, f"compute this formula, which takes {len(families)} kernels")
    nodes = [node for program in lowered.programs.values() for node in program.nodes]
    if any(node.op == "prod" for node in nodes):
        raise refusal(formula, "compute prod")
    if any(node.op == "crossing" for node in nodes):
        raise refusal(formula, "sort")


class IndexedInterface(Interface):
    """An interface whose extents may count the leading axes, and whose tensors are added one access at a time."""

    def __init__(self, operator: Operator, formula: Formula, soc: Soc) -> None:
        super().__init__(operator, soc)
        self.formula = formula
        self.tensors = {tensor.name: tensor for tensor in operator.tensors}
        self._lead_cpp = ""
        whole = [each for each in operator.tensors if not (each.broadcast or each.optional)]
        anchor = next((each for each in whole if not each.shape or each.shape.batch), None)
        if anchor:
            self.lead, self._lead_cpp = self._leading(anchor)
            self.unnamed[str(LEADING)] = f"math.prod({self.lead})", f"Rows({self._lead_cpp})"
            self.unnamed[str(LAST_AXIS)] = last_axis(anchor)
        for tensor in (each for each in operator.inputs if each.broadcast):
            if not anchor or not tensor.shape:
                raise self.refusal(f"broadcast {tensor.name} here")

    def refusal(self, what: str) -> UserError:
        return refusal(self.formula, what)

    @staticmethod
    def _leading(tensor: Tensor) -> tuple[str, str]:
        """A tensor's leading axes in Python, and the arguments that give them to the C++ helpers."""
        if not tensor.shape:
            return f"{identifier(tensor.name)}_shape[:-1]", f"args.{cpp_name(tensor.name)}, 1"
        return leading(tensor), f"args.{cpp_name(tensor.name)}, {len(tensor.shape.dims)}"

    def length(self, extent: Extent) -> str:
        """The size that holds an extent of a tensor parameter."""
        is_rows = extent == LEADING and "rows" not in self.sizes
        return self.size(extent, "rows" if is_rows else f"size{len(self.sizes)}")

    def own_length(self, buffer: Buffer, extent: Extent) -> str:
        """The same for an input that may have fewer leading axes than the outputs, or be absent."""
        tensor, name = self.tensors[buffer.name], f"size{len(self.sizes)}"
        if not (buffer.broadcasts or tensor.optional):
            return self.length(extent)
        lead, lead_cpp = self._leading(tensor)
        own = {str(LEADING): (f"math.prod({lead})", f"Rows({lead_cpp})")} if buffer.broadcasts else {}
        in_python, in_cpp = self.spell(extent.expression, own), self.cpp(extent.expression, own)
        if tensor.optional:
            in_python = f"0 if {identifier(tensor.name)}_shape is None else {in_python}"
            in_cpp = f"args.{cpp_name(tensor.name)}.Present() ? {in_cpp} : 0"
        known = next((each.name for each in self.sizes.values() if each.python == in_python), name)
        self.sizes[known] = Quantity(known, "int32", in_python, in_cpp, f"a length of {tensor.name}")
        return known

    def own_leading(self, buffer: Buffer, index: str) -> str:
        """The position among an input's own leading axes, for one among the outputs'."""
        tensor = self.tensors[buffer.name]
        runs = add_runs(self, tensor, *self._leading(tensor), self._lead_cpp)
        return f"source_row({', '.join([index, *runs])})"

    @property
    def views(self) -> list[View]:
        """In the operator's order."""
        order = list(self.tensors)
        return sorted(super().views, key=lambda view: order.index(view.tensor))

    def add(self, view: View, *, written: bool = False) -> View:
        """A tensor is one parameter, so all its accesses must see it in one shape."""
        tensor = self.tensors[view.tensor]
        view.default = tensor.default if tensor.optional else None
        if view != (self.reads.get(view.tensor) or self.writes.get(view.tensor) or view):
            raise self.refusal(f"see {view.tensor} in two shapes")
        (self.writes if written else self.reads)[view.tensor] = view
        return view


def axis_name(number: int) -> str:
    return f"i{number}"


def lookups_of(index: Index) -> list[Indirect]:
    """The indices in an address that are read from memory, without those that find them."""
    found = []
    for atom, _ in index.terms:
        if not isinstance(atom, Axis):
            found += [atom] if isinstance(atom, Indirect) else lookups_of(atom.position)
    return list(dict.fromkeys(found))


def spell_index(
    index: Index, extent: Callable[[Extent], str], lookups: Mapping[Indirect, str], first: str = ""
) -> str:
    """An address in Python, without its columns. `first` stands for axis 0."""

    def grouped(text: str) -> str:
        return text if text.isidentifier() or text.isdecimal() or text == first else f"({text})"

    terms = []
    for atom, stride in index.terms:
        if isinstance(atom, Axis):
            text = "" if atom.number < 0 else (atom.number == 0 and first) or axis_name(atom.number)
        elif isinstance(atom, Indirect):
            text = lookups[atom]
        else:
            text = grouped(spell_index(atom.position, extent, lookups))
            text += f" // {grouped(extent(atom.divisor))}" if atom.divisor != ONE else ""
            text += f" % {grouped(extent(atom.dims[atom.place]))}"
        if text:
            terms.append(text if stride == ONE else f"{text} * {grouped(extent(stride))}")
    if index.offset != ZERO or not terms:
        terms.append(extent(index.offset))
    return " + ".join(terms).replace("+ -", "- ")
