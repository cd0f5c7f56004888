import math
import random
import subprocess

import pytest
from hypothesis import given, strategies as st

from opreg.errors import UserError
from opreg.expressions import Expression, cpp_string
from opreg.planning import abi

VALUES = {"a": 7, "b": -3, "big": 2**31 + 8}


def random_expression(rng, depth):
    if depth == 0:
        return rng.choice(["a", "b", "0", "1", "5", "32"])
    left, right = (random_expression(rng, rng.randrange(depth)) for _ in range(2))
    forms = [f"({{}} {symbol} {{}})" for symbol in ("+", "-", "*", "//", "%", "<", ">=", "==")]
    forms += ["min({}, {})", "max({}, 2, {})", "ceil_div({}, {})", "(-{} + big * {})", "(0 < {} <= {})"]
    return rng.choice([*forms, "({} > 0 and not {})", "({} < 0 or {} > 1)"]).format(left, right)


def test_python_and_cpp_agree(tmp_path):
    rng = random.Random(0)
    expressions = [Expression.parse(random_expression(rng, 4)) for _ in range(300)]
    expressions.append(Expression.parse("16384 * 32768 * 4"))
    expressions = [each for each in expressions if each.text.count("big") < 2]
    lines = [f"const int64_t {name} = {value};" for name, value in VALUES.items()]
    lines += [f'printf("%ld\\n", static_cast<long>({each.to_cpp(str)}));' for each in expressions]
    text = 'a "quote", a \\, 100%s ??/ 中文\n'
    lines.append(f"fputs({cpp_string(text)}, stdout);")
    (tmp_path / "a.cpp").write_text('#include "opreg/operator.h"\nint main() {\n' + "\n".join(lines) + "}")
    subprocess.run(["c++", "-std=c++17", "-w", f"-I{abi.ABI_INCLUDE}", "a.cpp"], cwd=tmp_path, check=True)
    printed = subprocess.check_output([tmp_path / "a.out"], encoding="utf-8")
    assert printed == "".join(f"{int(each.evaluate(VALUES))}\n" for each in expressions) + text


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("a // b", -3),
        ("a % b", -2),
        ("ceil_div(a, 2)", 4),
        ("a % 0 == 0", False),
        ("1 < a < 5", False),
        ("numel(x) * 2", 12),
        ("-inf", -math.inf),
        ("mode == 'max'", True),
    ],
)
def test_values(text, value):
    assert Expression.parse(text).evaluate({**VALUES, "numel(x)": 6, "mode": "max"}) == value


@pytest.mark.parametrize(
    ("text", "linear"), [("2*d + 1", True), ("n*d", True), ("d*d", False), ("d // 2", False), ("n", False)]
)
def test_linearity(text, linear):
    assert Expression.parse(text).is_linear_in("d") == linear


@pytest.mark.parametrize(
    "text", ["a.b", "a[0]", "a ** 2", "f(a)", "lambda: 1", "", "1e3j", "9" * 30, "-" * 900 + "1"]
)
def test_only_the_grammar_is_accepted(text):
    with pytest.raises(UserError):
        Expression.parse(text)


@given(st.text("ab12 +-*/%()<=,'.", max_size=12))
def test_any_text_parses_or_is_refused(text):
    try:
        assert Expression.parse(text).to_cpp(str)
    except UserError as error:
        assert error.problems[0].remedy


@pytest.mark.parametrize(
    ("text", "divisor"),
    [("d // 2", 2), ("d // 0", None), ("e // 2", None), ("d // e", None), ("d // 2 + 1", None)],
)
def test_a_packed_axis_is_a_name_over_a_positive_number(text, divisor):
    assert Expression.parse(text).divisor_of("d") == divisor
