import numpy as np
import pytest
from checks.bench import SOC, failures, run, statuses, subject, write
from hypothesis import assume, given, settings, strategies as st

from opreg.checks.case import resolve
from opreg.checks.data import make_inputs
from opreg.errors import UserError
from opreg.hardware import DTYPES
from opreg.values.arrays import widen

GATHER = """
inputs: {x: {shape: [n]}, index: {shape: [m], dtype: int32%s}}
outputs: {y: {shape: [m]}}
reference: numpy.take
require: [n > 0]
dtypes: [float32]
"""


def drawn(text, fill="uniform", seed=0, **sizes):
    own = subject(text, seed=seed)
    case = resolve(own.operator, SOC, {**sizes, "with": {"fill": fill}})
    return {name: widen(array) for name, array in make_inputs(own, case).items()}


def one_input(dtype, domain):
    return f"inputs: {{x: {{domain: {domain}}}}}\noutputs: {{y: }}\ndtypes: [{dtype}]"


@settings(max_examples=120, derandomize=True, deadline=None, database=None)
@given(
    st.sampled_from(list(DTYPES)),
    st.lists(st.floats(allow_nan=False), min_size=2, max_size=2).map(sorted),
    st.sampled_from(["uniform", "range", "ends", "special"]),
    st.sampled_from([1, 2, 65]),
)
def test_data_stays_inside_the_domain_after_rounding(dtype, ends, fill, count):
    domain = ", ".join(f"{end:.17e}".replace("inf", ".inf") for end in ends)
    try:
        x = drawn(one_input(dtype, f"[{domain}]"), fill, n=count)["x"].tolist()
    except UserError as error:
        assume("holds no finite" not in str(error))
        raise
    assert ends[0] <= min(x) <= max(x) <= ends[1]
    assert not np.isnan(np.array(x, float)).any()


def test_a_domain_is_covered_from_end_to_end():
    text = one_input("float32", "[1, .inf]")
    x = drawn(text, "range", n=8000)["x"]
    assert set(np.frexp(x)[1]) == set(range(1, 129))
    assert {1, 1 + 2**-23, float(np.finfo(np.float32).max)} <= set(drawn(text, "ends", n=100)["x"])
    assert np.inf in drawn(text, "special", n=100)["x"]
    assert drawn(one_input("float16", "[1.1, 2]"), "ends", n=100)["x"].min() == 1.1005859375


@pytest.mark.parametrize(
    ("dtype", "domain"), [("float16", "[100000, 200000]"), ("int8", "[.inf, .inf]"), ("int8", "[0.2, 0.8]")]
)
def test_a_domain_without_a_value_is_refused(dtype, domain):
    with pytest.raises(UserError, match=f"holds no finite {dtype} value"):
        drawn(one_input(dtype, domain), n=1)


def test_special_values_meet_in_every_pairing():
    x, z = drawn("formula: y = x + z", "special", n=1000).values()
    specials = ["0.0", "-0.0", "inf", "-inf", "nan"]
    assert {(a, b) for a in specials for b in specials} <= set(zip(map(str, x), map(str, z), strict=True))


def test_special_values_leave_most_rows_of_a_reduction_to_compare():
    text = "inputs: {x: {shape: [..., c]}, w: {shape: [c]}}\nformula: y = sum(x * w)"
    x, w = drawn(text, "special", rows=64, c=20).values()
    assert np.isfinite(w).all()
    assert 16 < np.isfinite(x).all(-1).sum() < 64
    assert not x[-1].any()


def test_data_follows_the_seed():
    first, again, other = (drawn("formula: y = x", seed=seed, n=50)["x"].tolist() for seed in (1, 1, 2))
    assert first == again != other


def test_a_domain_can_depend_on_the_case():
    assert statuses(run(GATHER % ", domain: [0, n - 1]", lambda x, index: x[index])) == {"passed"}


def test_a_data_function_gets_what_it_names(tmp_path):
    write(
        tmp_path, "data.py", "def make(rng, n, index):\n    return {'index': rng.integers(0, n, index.shape)}"
    )

    def kernel(x, index):
        assert index.min(initial=0) >= 0
        return x[index]

    assert statuses(run(GATHER % "" + "data: data.py:make", kernel, root=tmp_path)) == {"passed"}


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("def make(n):\n    return 1 / 0", "data.py:2:1: data.py:make raised ZeroDivisionError"),
        ("def make(rgn):\n    pass", 'asks for "rgn"'),
        ("def make(index):\n    return index", "returned ndarray, not a dict"),
        ("def make():\n    return {'indx': 0}", 'did you mean "index"?'),
        ("def make():\n    return {'index': [0]}", "made index with shape [1]\n  this case needs [3]"),
    ],
)
def test_a_faulty_data_function_is_blamed_without_a_traceback(tmp_path, source, expected):
    write(tmp_path, "data.py", source)
    [message] = failures(
        run(GATHER % "" + "data: data.py:make", None, case="n:5,m:3", root=tmp_path)
    ).values()
    assert expected in message
    assert "Traceback" not in message


@pytest.mark.parametrize("fill", ["uniform", "range", "ends", "special", "constant_rows"])
@pytest.mark.parametrize(("n", "m"), [(500, 40), (7, 40)])
def test_unique_indices_differ_and_pad_once_they_run_out(fill, n, m):
    index = drawn(GATHER % ", domain: [0, n - 1], unique: true", fill, n=n, m=m)["index"]
    inside = index[index != -1]
    assert len(set(inside)) == len(inside) == min(n, m)
    assert 0 <= inside.min() <= inside.max() < n
