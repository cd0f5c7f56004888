"""A `formula` beside the kinds: against the same scores in PyTorch, and its mistakes."""

import os
import re

import pytest

from opreg.errors import UserError
from opreg.planning.project import Project
from opreg.settings import Settings

torch = pytest.importorskip("torch")


def attend(query, key, value, change):
    """In float64, with the whole matrix of scores. `change` gets them, and the indices of the queries and keys."""
    key, value = (each.double().repeat_interleave(query.shape[1] // key.shape[1], 1) for each in (key, value))
    scores = query.double() @ key.mT / 8
    scores = change(scores, torch.arange(query.shape[2])[:, None], torch.arange(key.shape[2]))
    has_key = (scores > -torch.inf).any(-1, keepdim=True)
    return (torch.where(has_key, scores, 0).softmax(-1) * has_key) @ value


@pytest.mark.parametrize(("q_len", "kv_len", "padded"), [(1, 1, False), (17, 600, True), (140, 140, True)])
def test_scores_and_the_gradients_of_all_float_inputs(built, q_len, kv_len, padded):
    torch.manual_seed(0)
    shapes = [(2, 4, q_len, 64), (2, 2, kv_len, 64), (2, 2, kv_len, 64), (4,), (q_len, kv_len)]
    floats = query, key, value, slopes, bias = [torch.randn(shape, requires_grad=True) for shape in shapes]
    # Past the end of `doc` an index reads 0.
    doc, keep = torch.randint(3, (100,), dtype=torch.int32), torch.rand(2, kv_len) < 0.8
    keep[1] = False
    whole_doc = torch.cat([doc, torch.zeros(600)])

    def change(scores, q, k):
        scores = 3 * torch.tanh(scores / 3) + slopes.double()[:, None, None] * (k - q) / 64 + bias
        seen = (whole_doc[q] == whole_doc[k]) & (keep[:, None, None] if padded else True)
        return torch.where(seen, scores, -torch.inf)

    found = built.function("biased")(*floats, doc, keep if padded else None)
    exact = attend(query, key, value, change)
    torch.testing.assert_close(found.double(), exact, rtol=1e-5, atol=1e-5)
    assert found[1].any() != padded
    grad = torch.randn_like(found)
    wanted = torch.autograd.grad(exact, floats, grad.double())
    torch.testing.assert_close(torch.autograd.grad(found, floats, grad), wanted, rtol=1e-4, atol=1e-4)


@pytest.mark.slow
def test_a_decoding_step_has_the_index_of_its_last_key(built):
    torch.manual_seed(0)
    query, key, value = (torch.randn(1, *shape, 64).half() for shape in [(4, 1), (2, 320), (2, 320)])
    caches = [each[0].transpose(0, 1).reshape(20, 16, 2, 64) for each in (key, value)]
    table, lengths = torch.arange(20, dtype=torch.int32)[None], torch.tensor([300], dtype=torch.int32)
    sinks = torch.tensor([1, 2])

    def change(scores, _, k):
        seen = (299 - k < 40) | (k // 4 < sinks.repeat_interleave(2)[:, None, None])
        return torch.where(seen & (k < 300), scores, -torch.inf)

    found = built.function("window")(query[:, :, 0], *caches, table, lengths, sinks)
    torch.testing.assert_close(
        found.double(), attend(query, key, value, change)[:, :, 0], rtol=1e-3, atol=3e-4
    )
    with pytest.raises(ValueError, match="width = 2147483648 does not fit the 32 bits"):
        built.function("window")(query[:, :, 0], *caches, table, lengths, sinks, width=2**31)


@pytest.mark.slow
def test_the_standard_cases_pass_with_a_formula(built):
    built.project.scons("precision", "design", "strict=1", "op=biased,window", "target=host")
    assert {row["status"] for row in built.project.results()} == {"passed"}


def plan(project, keys):
    project.write("registry/mine.yaml", f"backend: ascendc\nkind: attention\n{keys}\n")
    return Project(Settings(project.root, os.environ, target="host")).plans()[0]


def reading(shape, formula):
    return f"inputs: {{x: {{shape: {shape}}}}}\nformula: score = {formula}"


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("formula: y = score", '3:10: the formula never assigns the output "score"'),
        ("formula: score = score + bias", '3:26: unknown variable "bias"'),
        ("formula: score = score - amax(score)", "3:26: a score's formula works on one score at a time"),
        (
            "formula: score = score\nattrs: {head: 1.0}",
            '4:9: "head" is a name that attention gives the formula',
        ),
        ("inputs: {x: {}}\nformula: score = x", "3:10: x needs a shape"),
        (reading("[head]", "x"), '3:21: "head" is a name that attention gives the formula'),
        (reading("[heads]", "x[head] + slip"), '4:28: unknown variable "slip"'),
        (reading("[heads]", "1 + x[head + 1]"), '4:22: "head + 1" cannot index x'),
        (reading("[heads]", "x[head, head]"), "4:18: x has the shape [heads], but 2 indices"),
        (reading("[n]", "x"), "4:18: the axis n of x is no axis of the scores"),
        (reading("[kv_len, q_len]", "x"), "4:18: only the last axis of x may run along the keys"),
    ],
)
def test_a_mistake_has_its_place(project, keys, message):
    with pytest.raises(UserError, match=re.escape(f"registry/mine.yaml:{message}")):
        plan(project, keys)


def summing(count):
    names = [f"x{index}" for index in range(count)]
    inputs = ", ".join(f"{name}: {{shape: [kv_len]}}" for name in names)
    return f"dtypes: [float32]\ninputs: {{{inputs}}}\nformula: score = score + {' + '.join(names)}"


def test_slabs_shrink_to_make_room_for_a_formula(project):
    lengths = [{each["tile_length"] for each in plan(project, summing(n)).facts.values()} for n in (1, 9)]
    assert lengths == [{4096}, {2048}]
    with pytest.raises(UserError, match=r"(?s)5:10: the formula keeps too many values.*UB holds 196,608"):
        plan(project, summing(20))
