import numpy as np
import pytest
from formula.formulas import block, dtypes_of, read
from hypothesis import given, strategies as st

from opreg.errors import UserError
from opreg.formula.reference import evaluate


def refusal(folder, text):
    with pytest.raises(UserError) as caught:
        read(folder, text)
    return str(caught.value).replace("registry/op.yaml:", "")


def names(tensors):
    return [tensor.name for tensor in tensors]


def test_tensors_follow_from_the_order_of_use(tmp_path):
    operator = read(tmp_path, "attrs: {eps: 1e-3}\n" + block("t = b * a + eps\nz = t + c\ny = t * pi"))
    assert (names(operator.inputs), names(operator.outputs)) == (["b", "a", "c"], ["z", "y"])
    assert [variant.dtype.name for variant in operator.variants] == ["float16", "float32"]


def test_the_users_order_wins(tmp_path):
    operator = read(
        tmp_path, "inputs: {a: {}, b: {}}\noutputs: {y: {}, t: {}}\n" + block("t = b * a\ny = t + 1")
    )
    assert (names(operator.inputs), names(operator.outputs)) == (["a", "b"], ["y", "t"])


def test_a_name_that_is_assigned_or_declared_is_a_variable(tmp_path):
    text = "inputs: {sign: {}, var: {}}\nattrs: {any: 2}\n" + block("gelu = sign * any\nsoftmax = gelu + var")
    operator = read(tmp_path, text)
    assert (names(operator.inputs), names(operator.outputs)) == (["sign", "var"], ["softmax"])
    (result,) = evaluate(operator, dtypes_of(operator), [np.array([-3.0]), np.array([10.0])], {"any": 2})
    assert result.tolist() == [4]


def test_keywords_may_spell_out_the_last_axis(tmp_path):
    formula = "y = concat([softmax(x, dim=-1), x], axis=-1) / sum(x, axis=-1, keepdims=True)"
    operator = read(tmp_path, block(formula))
    (result,) = evaluate(operator, dtypes_of(operator), [np.array([[2.0, 2.0]])], {})
    assert result.tolist() == [[0.125, 0.125, 0.5, 0.5]]


def test_a_declared_input_may_be_updated_in_place(tmp_path):
    assert read(tmp_path, "inputs: {x: {}, g: {}}\nformula: x -= 0.1 * g").in_place == {"x"}


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("y = sqr(x)", '1:14: unknown function "sqr"\n  did you mean "sqrt"?'),
        ("y = tan(x)", 'unknown function "tan"\n  write sin(x) / cos(x)'),
        ("y = sinh(x)", 'did you mean "sin"? choose from: abs, all, amax,'),
        ("y = sinh(x)", "topk, var, where"),
        (
            "y = x.sum(-1)",
            '1:14: "x.sum(-1)" calls a method\n  write sum(x, axis=-1)',
        ),
        ("y = (x * x).max(dim=-1)", "write amax(x * x, axis=-1)"),
        ("y = x.var(-1)", "it divides by the length, as NumPy does"),
        ("y = exp(x).pow(2)", "write pow(exp(x), 2)"),
        ("y = x.clamp(min=0)", "write clamp(x, low, high)"),
        ("y = x.float()", "write cast(x, float32)"),
        ("y = x.to(torch.int8)", "write cast(x, int8)"),
        ("y = torch.nn.functional.silu(x)", "call functions by their bare names"),
        ("y = sum(x, axes=-1)", "write sum(x, axis=-1, keepdims=True)"),
        ("y = softmax(x, dim=0)", "1:14: the shape [..., cols] has no axis 0"),
        ("y = cast(x, float64)", "the widest float is float32"),
        (
            "y = 1 + np.exp(x)",
            '1:18: "np.exp(x)" is not plain arithmetic\n  call functions by their bare names',
        ),
        ("y = x if x > 0 else 0", "write where(condition, a, b)"),
        ("y = __import__('os').getcwd()", "1:14: \"__import__('os').getcwd()\" is not plain arithmetic"),
        ("y = x + 'a'", "1:18: \"'a'\" is not plain arithmetic"),
        ("x + 1", '1:10: "x + 1" does not assign to one name'),
        ("y = (x + 1", "1:14: the formula is not plain arithmetic: '(' was never closed"),
        ("t = x y = t", "start several lines with `formula: |`"),
        (
            "y = max(x)",
            "1:14: max takes 2 plain arguments\n  write max(a, b), or amax(x) to reduce the last axis",
        ),
        ("y = sum(x, axis=0)", "a reduction also takes axis=..."),
        ("y = cast(x, flaot16)", '1:22: unknown dtype "flaot16"\n  did you mean "float16"?'),
        ("y = x[0]", "1:14: this subscript leaves out the `...` of [..., cols]"),
        ("y = x[..., ::0]", '1:23: the step "0" is not a whole number other than 0'),
        ("y = x[..., :d]", '1:22: "d" is neither a dimension nor an int attr'),
        ("y = x[..., :1.5]", '1:22: the bound "1.5" is not a whole number'),
        ("y = y + x", '1:14: "y" is read before it is assigned'),
        ("y = 2", "1:10: the formula reads no tensor"),
        ("y = x * 99999999999999999999", "1:18: an integer beyond 64 bits"),
    ],
)
def test_refusal(tmp_path, formula, expected):
    assert expected in refusal(tmp_path, f"formula: {formula}")


def test_all_mistakes_are_located_together(tmp_path):
    text = """
        inputs:
          x: {}
          bias: {}
        attrs: {eps: 1e-6, sizes: {type: ints}}
        outputs: {out: {}}
        formula: |
          t = expp(x) + baas  # 注释
          eps = t * sizes
          y = t
    """
    assert [line for line in refusal(tmp_path, text).splitlines() if line[0] != " "] == [
        '5:11: the formula never assigns the output "out"',
        '7:7: unknown function "expp"',
        '7:17: unknown variable "baas"',
        '8:3: "eps" is an attr, and cannot be assigned',
        '8:13: the attr "sizes" is not a number',
    ]


def test_full_width_punctuation_in_a_block_is_named(tmp_path):
    assert '3:12: full-width comma "，"' in refusal(tmp_path, block("t = x  # 输入，原样\ny = max(t，0)"))


def test_an_optional_input_needs_a_default(tmp_path):
    text = "inputs: {x: {}, b: {optional: true}}\nformula: y = x + b"
    assert '1:17: the optional input "b" has no default' in refusal(tmp_path, text)


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("y = x" + " + x" * 6000, "more than 20,000 characters"),
        ("y = x" + "+x" * 200, "nests more than 150 deep"),
        ("y = " + "-" * 19_000 + "x", "the formula"),
        ("y = " + "(" * 9000 + "x" + ")" * 9000, "the formula"),
        ("t = x\n" + "t = t + x\n" * 600, "more than 2,000 terms"),
        ("t = x\n" + "t = t - mean(t)\n" * 17, "19:11: more than 16 reductions each wait for the one before"),
    ],
    ids=["long", "deep", "signs", "parentheses", "terms", "rounds"],
)
def test_limits(tmp_path, formula, expected):
    assert expected in refusal(tmp_path, block(formula))


WORDS = (
    "x y t d = == < ( ) [ ] ... , : + - * / ** 1 0.5 'a' exp sum concat cast int8 where not and lambda ; #"
    " None .T axis= -1 0 arange reshape permute topk cumsum argmax zeros +="
)


@given(st.lists(st.sampled_from(WORDS.split()), max_size=10))
def test_any_text_is_read_or_refused_with_a_place(tmp_path_factory, words):
    try:
        operator = read(tmp_path_factory.getbasetemp(), block("y = " + " ".join(words)))
    except UserError as error:
        assert all(problem.location and problem.remedy for problem in error.problems)
    else:
        assert operator.inputs
