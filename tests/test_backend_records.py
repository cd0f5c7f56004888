"""The records behind the facade's provisional names keep the fields that a release had, in their places."""

from formula.formulas import block, dtypes_of, read

from opreg.backend import (
    FUNCTIONS,
    ONE,
    ZERO,
    Extent,
    Window,
    formula_of,
    lower,
    lower_kernels,
    ordered,
    signature,
)
from opreg.document import Document
from opreg.files.cpp.kernels import Function
from opreg.hardware.architectures import Architecture

D = Extent.term("d")
HALVES = "inputs: {x: {shape: [..., 2*d]}}\n" + block("y = x[..., -d:] / sum(x[..., :1])")


def test_a_window_on_rows_unpacks_as_three(tmp_path):
    operator = read(tmp_path, HALVES)
    program = lower(formula_of(operator), dtypes_of(operator))
    assert [tuple(store.window) for store in program.stores] == [("y", ZERO, D)]
    assert {node.value for node in program.nodes if node.op == "load"} == {("x", D, D), ("x", ZERO, ONE)}


def test_windows_of_two_views_differ(tmp_path):
    operator = read(tmp_path, "inputs: {x: {shape: [d, 2, d]}}\n" + block("y = x[:, 0] + x[::-1, 0]"))
    (program,) = lower_kernels(formula_of(operator), dtypes_of(operator)).programs.values()
    first, second = (node.value for node in program.nodes if node.op == "load")
    assert isinstance(first, Window)
    assert first != second
    assert first._replace(view=second.view) == second


def test_a_layout_on_rows_has_widths_and_starts(tmp_path):
    formula = formula_of(read(tmp_path, HALVES))
    widths, starts = formula.layout.widths, formula.layout.starts
    assert {
        (node.op, widths[node], starts.get(node)) for node in ordered(formula.syntax.outputs.values())
    } == {
        ("input", D + D, None),
        ("slice", D, D),
        ("slice", ONE, ZERO),
        ("sum", ONE, None),
        ("div", D, None),
    }


def test_new_fields_follow_the_released_ones():
    assert Function._fields == ("name", "template", "parameters", "shape", "body")
    assert FUNCTIONS["add"]._fields.index("note") == 16
    assert Architecture._fields.index("macros") == 20


def test_a_plugins_own_kind_may_have_the_name_of_a_later_one():
    document = Document("registry/op.yaml", {"kind": "grouped_matmul"})
    assert list(signature(document).keys["inputs"]) == ["a", "b"]
    assert list(signature(document, grouped=True).keys["inputs"]) == ["a", "b", "group_list"]
