"""What a call costs, by the host model's exact counts."""

import numpy as np
import pytest


def dense(heads, q_len, kv_len):
    lengths = {"query": q_len, "key": kv_len, "value": kv_len}
    return {name: np.ones((1, heads, length, 64), np.float32) for name, length in lengths.items()}


def paged(lengths, max_blocks):
    cache = np.ones((max_blocks, 128, 1, 64), np.float16)
    return {
        "query": np.ones((len(lengths), 4, 64), np.float16),
        "key_cache": cache,
        "value_cache": cache,
        "block_table": np.tile(np.arange(max_blocks, dtype=np.int32), (len(lengths), 1)),
        "seq_lens": np.array(lengths, np.int32),
    }


def counts(built, name, inputs):
    built.run(name, inputs)
    return built.launcher(name).counts()


def workspace(built, name, inputs, monkeypatch):
    """The bytes of the call's last allocation, which follows those of the tensors."""
    acl, sizes = built.launcher(name).acl, []
    allocate = acl.allocate
    with monkeypatch.context() as patch:
        patch.setattr(acl, "allocate", lambda size: sizes.append(size) or allocate(size))
        built.run(name, inputs)
    assert len(sizes) == len(built.launcher(name).manifest.operator.tensors) + 1
    return sizes[-1]


def test_causal_attention_skips_the_blocks_that_it_rules_out(built):
    # Both products, in fractals of 16 x 16 sums of 8 terms.
    unmasked = 2 * (2048 // 16) ** 2 * (64 // 8)
    assert 0.5 < counts(built, "causal", dense(1, 2048, 2048))["pipes"]["M"] / unmasked < 0.6


@pytest.mark.parametrize("name", ["causal", "causal_backward"])
def test_the_workspace_does_not_grow_with_the_square_of_the_length(built, name, monkeypatch):
    sizes = []
    for length in (1024, 2048):
        inputs = dense(1, length, length)
        if name.endswith("backward"):
            inputs["grad_out"] = inputs["query"]
        sizes.append(workspace(built, name, inputs, monkeypatch))
    assert sizes[1] <= 2 * sizes[0]


def test_the_workspace_stops_growing_once_every_core_has_a_tile(built, monkeypatch):
    sizes = {workspace(built, "causal", dense(20, 3, length), monkeypatch) for length in (5, 2048)}
    facts = next(iter(built.launcher("causal").manifest.facts.values()))
    assert facts["workspace_bytes"].startswith(f"{sizes.pop() // 20:,} a cube core")
    assert not sizes


def test_only_the_keys_of_each_sequence_are_read(built):
    tensors = counts(built, "paged", paged([300, 0, 17], 64))["tensors"]
    assert tensors["key_cache"]["read"] == tensors["value_cache"]["read"] == 317 * 64 * 2


def test_each_core_reads_the_block_table_about_once(built):
    inputs = paged([2048], 16)
    inputs["block_table"] = inputs["block_table"][:, ::-1]
    # A cube core and its two vector cores, which also look at the first entry of each step beforehand.
    assert counts(built, "paged", inputs)["tensors"]["block_table"]["read"] <= 3 * (16 + 8) * 4


@pytest.mark.parametrize(
    ("name", "inputs"), [("causal", dense(1, 1, 10_240)), ("paged", paged([10_240], 80))]
)
def test_one_long_sequence_is_split_across_all_cores(built, name, inputs):
    cubes = counts(built, name, inputs)["cores"][: built.launcher(name).manifest.soc.cube_cores]
    # The first few counts also hold the work of the kernel that merges.
    assert min(cubes) == np.median(cubes) > 0.8 * max(cubes)
