from dataclasses import replace

import pytest
from checks.bench import operator

from opreg.runtime.signature import TORCH_SIGNATURES, signature, signature_warnings


def named(name, text):
    return replace(operator(f"outputs: {{y: }}\n{text}"), name=name)


@pytest.mark.parametrize(
    ("name", "text", "order"),
    [
        ("gather", "inputs: {x: , i: }\nattrs: {dim: {type: int}}", "x dim i"),
        ("softmax", "inputs: {x: }", "x dim"),
        ("rms_norm", "inputs: {x: , w: }\nattrs: {eps: 0.1}", "x w eps"),
        ("add", "inputs: {a: , b: }", "a b"),
        ("mine", "inputs: {x: , i: }\nattrs: {dim: {type: int}}", "x i dim"),
    ],
)
def test_arguments_take_pytorchs_order(name, text, order):
    assert [each.name for each in signature(named(name, text)).parameters] == order.split()
    assert signature_warnings(named(name, text)) == []


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("add", "inputs: {x: }", "add(self, other, alpha): it lacks other"),
        ("relu", "inputs: {x: }\nattrs: {slope: 0.1}", "PyTorch's has no slope"),
        ("softplus", "inputs: {x: }\nattrs: {threshold: 20}", "it lacks beta, which comes before threshold"),
    ],
)
def test_a_difference_is_a_warning(name, text, words):
    [problem] = signature_warnings(named(name, text))
    assert problem.warning
    assert words in problem.message


def test_the_table_agrees_with_the_installed_pytorch():
    torch = pytest.importorskip("torch")
    for name, text in TORCH_SIGNATURES.items():
        ours = [(word.strip("@="), word[0] == "@") for word in text.split()]
        packet = getattr(torch.ops.aten, name)
        overloads = [getattr(packet, each)._schema.arguments for each in packet.overloads()]
        theirs = [[(a.name, "Tensor" in str(a.type)) for a in arguments] for arguments in overloads]
        # In Python, sort takes `stable` last.
        assert ours in theirs or (name == "sort" and sorted(ours) in map(sorted, theirs)), name


def test_a_schema_keeps_only_the_defaults_that_torch_can_take():
    pytest.importorskip("torch")
    from opreg.runtime.torch_schema import schema

    attrs = "{low: -.inf, size: {type: ints, default: [2, 3]}, mode: {default: up}, flag: true}"
    parsed = operator(f"inputs: {{x: , b: {{optional: true}}}}\noutputs: {{x: }}\nattrs: {attrs}")
    expected = (
        '(Tensor(a0!) x, Tensor? b, float low, int[1] size=[2, 3], str mode="up", bool flag=True) -> ()'
    )
    assert schema(parsed, signature(parsed).parameters) == expected
