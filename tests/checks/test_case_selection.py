import math

import pytest
from checks.bench import cases
from hypothesis import given, settings, strategies as st

from opreg.checks.case_selection import Refused
from opreg.errors import UserError

RELU = "formula: y = relu(x)\n"
NORM = """
inputs:
  x: {shape: [..., cols]}
  w: {shape: [cols], optional: true, default: 1}
attrs:
  eps: 1.0e-6
  flip: false
  mode: {type: int, values: [1, 2, 3]}
formula: y = where(flip, -x, x) * w * mode / (mean(x) + eps)
"""
MATMUL = """
inputs: {a: {shape: [m, k]}, b: {shape: [k, n]}}
outputs: {c: {shape: [m, n]}}
dtypes: [float16]
"""


def shapes(found, tensor="x"):
    return [case.binding.shapes[tensor] for case in found]


def test_lengths_surround_every_boundary():
    found = shapes(cases(RELU, facts={"tile_length": 3000, "cores": 8}))
    lengths = {shape[0] for shape in found if len(shape) == 1}
    for edge in (16, 128, 256, 8 * 256, 3000):
        assert {edge - 1, edge, edge + 1} <= lengths
    assert {1, 2, 3} <= {math.ceil(length / 8 / 3000) for length in lengths}
    assert {0, 1, 3, 7} <= set(map(len, found))
    assert {(0,), (2, 0, 3)} <= set(found)


def test_rows_surround_the_lengths_at_which_the_method_changes():
    found = shapes(cases(NORM, facts={"tile_length": 512, "cores": 8, "row_lengths": [6000]}))
    assert {1, 7, 4097, 5999, 6000, 6001} <= {shape[-1] for shape in found}
    assert {(0, 8), (33,)} <= set(found)


def test_every_core_gets_the_tiles_from_which_the_method_changes():
    facts = {"tile_length": 4000, "cores": 8}
    plain, many = (set(shapes(cases(NORM, facts=facts | more))) for more in ({}, {"many_tiles": 10}))
    assert many - plain == {(8 * 10 * 4 + 1, 1000)}


@pytest.mark.parametrize("listed", ["", "cases: [{name: one, cols: 8, mode: 1}]"])
def test_every_choice_of_attrs_and_optional_inputs_is_covered(listed):
    found = cases(NORM + listed)
    states = {(c.attrs["flip"], c.attrs["mode"], c.binding.shapes["w"] is None) for c in found}
    assert len(states) == 2 * 3 * 2


def test_each_broadcast_input_is_broadcast():
    found = cases("inputs: {x: {broadcast: true}, z: {broadcast: true}}\nformula: y = x + z")
    pairs = set(zip(shapes(found), shapes(found, "z"), strict=True))
    assert {((), (3, 5, 37)), ((3, 5, 37), (5, 1)), ((3, 1, 37), (5, 1))} <= pairs


@pytest.mark.parametrize("text", [NORM, "inputs: {x: {broadcast: true}, z: }\nformula: y = x + z"])
def test_a_name_repeats_its_case(text):
    for case in cases(text)[::5]:
        assert cases(text, wanted=case.name) == [case]


@pytest.mark.parametrize(
    "wanted", ["rows:7,cols:4096,mode:1", "x:7x4096，mode：1", "rows=7, cols=4096, mode=1"]
)
def test_a_case_from_the_command_line(wanted):
    [case] = cases(NORM, wanted=wanted)
    assert case.binding.shapes == {"x": (7, 4096), "w": (4096,), "y": (7, 4096)}


@pytest.mark.parametrize(("wanted", "words"), [("specal", 'did you mean "special"'), ("cls:4", '"cols"')])
def test_an_unknown_case_is_an_error(wanted, words):
    with pytest.raises(UserError, match=words):
        cases(NORM, wanted=wanted)


def test_shapes_give_the_dimensions_of_the_other_inputs():
    text = "inputs: {x: {shape: [..., 2*d]}, w: {shape: [d]}}\noutputs: {y: {shape: [..., d]}}\n"
    [case] = cases(text + "cases: [{name: llama, shapes: {x: [64, 22016]}}]")
    assert case.binding.shapes == {"x": (64, 22016), "w": (11008,), "y": (64, 11008)}


@settings(max_examples=12, derandomize=True, deadline=None, database=None)
@given(
    st.integers(2, 200), st.integers(1, 5000), st.sampled_from(["k > {}", "k == {} * step", "m * n >= {}"])
)
def test_standard_cases_are_fitted_to_require_and_when(step, edge, when):
    when = when.format(edge % 40 + 1 if "step" in when else edge).replace("step", str(step))
    text = f"{MATMUL}require: ['k % {step} == 0 and n % 4 == 0']\nprofiles: {{p: {{when: '{when}'}}}}"
    [smoke] = cases(text, "smoke")
    assert smoke.binding.values["k"] % step == 0
    assert eval(when, dict(smoke.binding.values))


def test_every_profile_is_tried_at_the_edges_of_the_others():
    text = f"{MATMUL}profiles: {{small: {{when: k <= 2048}}, rest: {{}}}}"
    small, rest = ({case.binding.values["k"] for case in cases(text, variant=v)} for v in (0, 1))
    assert max(small) == 2048
    assert {2048, 2049} <= rest


@pytest.mark.parametrize("when", ["flip", "mode == 3 and cols > 900", "eps > 0.5", "numel(w) == 0"])
def test_a_profile_that_attrs_choose_is_reached(when):
    text = f"{NORM}profiles: {{p: {{when: {when}}}}}"
    assert not isinstance(cases(text, "smoke")[0], Refused)
    assert len(cases(text)) > 10


def test_a_variants_own_alignment_is_met():
    found = cases(RELU, refusal=lambda case, _: "unaligned" if case.binding.values["numel(x)"] % 32 else None)
    assert len(found) > 8
    assert all(math.prod(shape) % 32 == 0 for shape in shapes(found))


def test_a_variant_that_no_case_reaches_says_why():
    text = f"{MATMUL}profiles: {{wide: {{when: n > 100}}}}\ncases: [{{m: 1, n: 1, k: 1}}]"
    for check in ("smoke", "precision", "perf"):
        assert cases(text, check) == [
            Refused("none", "no case reaches this variant: `when: n > 100` does not hold")
        ]


def test_a_listed_case_that_the_library_refuses_is_reported():
    found = cases(
        RELU + "cases: [{n: 1}, {n: 9}]", refusal=lambda c, _: "too long" if c.elements > 2 else None
    )
    assert found[1:] == [Refused("n:9", "too long")]


def test_generated_cases_are_distinct_legal_and_seeded():
    text = f"{MATMUL}require: [k % 16 == 0]\ngenerate: 60\ncases: [{{name: own, m: 1, n: 1, k: 16}}]"
    first, again, other = ([case.name for case in cases(text, seed=seed)] for seed in (1, 1, 2))
    assert len(set(first)) == 61
    assert first == again != other


def test_a_case_runs_in_its_dtype_only():
    text = RELU + "cases: [{n: 1, dtype: fp16}, {n: 2, dtype: float32}, {n: 3}]"
    assert shapes(cases(text, variant=1)) == [(2,), (3,)]


def test_cases_run_on_each_rank_count_that_they_are_legal_for():
    text = f"{MATMUL}ranks: [2, 4, 8]\nrequire: [k % ranks == 0]\ncases: [{{m: 1, n: 1, k: 12}}]"
    assert [case.ranks for case in cases(text)] == [2, 4]
    assert [case.ranks for case in cases(text, ranks=[4])] == [4]


def backend_cases(subject, purpose):
    if purpose == "standard":
        return [
            {"n": subject.facts["cores"]},
            {"n": 3},
            *({"n": 4, "with": {"options": {"t": t}}} for t in (1, 2, 1)),
        ]
    return None


def test_a_backend_brings_its_own_cases(monkeypatch):
    monkeypatch.setattr("checks.bench.backend_cases", backend_cases, raising=False)
    keys = {"harness": {"cases": "checks.bench:backend_cases"}}
    assert [case.name for case in cases(RELU + "require: [numel(x) != 3]", **keys)] == [
        "n:4",
        "n:4,options",
        "n:4,options/2",
    ]
    assert shapes(cases(RELU, "smoke", **keys)) == [(4095,)]
