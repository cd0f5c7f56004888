"""What `opreg check` says about `matmuls`, before anything is compiled."""

import copy
import itertools
import re

import pytest
import yaml
from hypothesis import given, settings, strategies as st

from opreg.errors import UserError
from opreg.planning.project import Project
from opreg.settings import Settings
from opreg.testing import ScratchProject
from opreg_plugins.ascendc.matmul.entries import Entry
from opreg_plugins.ascendc.schema import SCHEMA

SEED = {"single_core": [128, 128, 128], "typical": [64, 128, 32], "mode": "norm", "transpose_b": True}
LARGE = {"single_core": [1024, 1024, 8192], "base": [128, 256, 64]}
KERNEL = "__global__ __cube__ void dot(GM_ADDR x, GM_ADDR y) {}\n"


@pytest.fixture(scope="module")
def plan(tmp_path_factory):
    project = ScratchProject(tmp_path_factory.mktemp("rules"), {"operators/op/kernel.asc": KERNEL})

    def plan(profiles, soc="Ascend910B3", **keys):
        if "single_core" in profiles:
            profiles = {"p": {"matmuls": {"mm": profiles}}}
        kind = {} if "kernel" in keys else {"kind": "matmul"}
        document = {"backend": "ascendc", **kind, "dtypes": ["float16"], "profiles": profiles, **keys}
        text = yaml.dump(copy.deepcopy(document), Dumper=Plain, sort_keys=False, default_flow_style=None)
        project.write("registry/op.yaml", text)
        return Project(Settings(project.root, project.environ, op=("op",), soc=soc, target="host")).plans()[0]

    return plan


class Plain(yaml.SafeDumper):
    def ignore_aliases(self, data):
        return True


def refusal(plan, *arguments, **keys):
    with pytest.raises(UserError) as caught:
        plan(*arguments, **keys)
    assert re.match(r"registry/op.yaml:\d+:\d+: ", str(caught.value))
    return str(caught.value)


def tiling(plan):
    return next(iter(plan.facts.values()))["matmuls"]["mm"]


def profile(when=None, k=128, **keys):
    return {**({"when": when} if when else {}), "matmuls": {"mm": {"single_core": [64, 64, k], **keys}}}


def test_a_base_above_the_typical_shape_is_refused_with_one_that_works(plan):
    message = refusal(plan, {**SEED, "base": [128, 128, 64]}, dtypes=["float32"])
    assert "M: 128 > 64, K: 64 > 32" in message
    assert "`base: [64, 128, 32]` works" in message
    assert tiling(plan({**SEED, "base": [64, 128, 32]}, dtypes=["float32"]))["base"] == [64, 128, 32]


def test_the_wide_base_needs_a_950(plan):
    wide = {**LARGE, "base": [256, 256, 64], "depth_a1": 8, "depth_b1": 8, "step_ka": 4, "step_kb": 4}
    message = refusal(plan, wide)
    assert "256 (M) x 256 (N) x 4 bytes x 1 buffer = 262,144 bytes; L0C holds 131,072" in message
    assert "`base: [128, 256, 64]` works" in message
    assert tiling(plan(wide, soc="Ascend950PR_9599"))["depthA1"] == 8


def test_values_for_a_soc_replace_the_common_ones(plan):
    both = {**LARGE, "soc": {"Ascend950": {"base": [256, 256, 64]}, "Ascend950DT": {"base": [64, 64, 64]}}}
    bases = [
        tiling(plan(both, soc=soc))["base"] for soc in ("Ascend910B3", "Ascend950PR_9599", "Ascend950DT_9591")
    ]
    assert bases == [[128, 256, 64], [256, 256, 64], [64, 64, 64]]


def test_a_full_l1_is_legal_until_a_bias_needs_room(plan):
    full = {**LARGE, "depth_a1": 16, "depth_b1": 8, "step_ka": 8, "step_kb": 4}
    assert tiling(plan(full))["depthA1"] == 16
    message = refusal(plan, {**full, "bias": True})
    assert "16 (depth_a1) x 16,384 + 8 (depth_b1) x 32,768 + 1,024 (bias) = 525,312 bytes" in message


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        (
            {"base": [256, 64, 256]},
            "256 (M) x 256 (K) x 2 bytes x 1 buffer = 131,072 bytes; L0A holds 65,536",
        ),
        ({"base": [128, 256, 128], "db_l0b": 2}, "`db_l0b: 1` fits"),
        ({"db_l0c": 2}, "x 2 buffers = 262,144 bytes; L0C holds 131,072"),
        (
            {"base": [16, 512, 32], "bias": True},
            "512 (N) x 4 bytes = 2,048 bytes; the bias table holds 1,024",
        ),
        ({"base": [120, 256, 64]}, "M: 120 is not a multiple of 16"),
        ({"base": [128, 256, 24]}, "K: 24 is not a multiple of 16"),
        ({"depth_a1": 6, "step_ka": 4}, "so depth_a1 is 4 or 8"),
        ({"step_m": 2, "step_ka": 2}, "needs all of a's K in L1"),
        ({"step_n": 2, "step_kb": 2}, "needs all of b's K in L1"),
        ({"step_ka": 3, "step_kb": 2}, "take 43 loads of a (step_ka 3) and 64 of b"),
        ({"typical": [2048, 256, 64]}, "M: 2048 > 1024"),
        ({"single_core": [64, 256, 64]}, "above its bounds"),
        ({"mode": "ibshare"}, "ibshare keeps all of b in L1"),
        ({"mode": "ibshare", "object": "MatmulImpl"}, "use `object: Matmul`"),
        ({"shared": "a"}, "add `mode: ibshare`"),
        ({"soc": {"Ascend951": {"db_l0c": 1}}}, 'unknown SoC "Ascend951"'),
        ({"formats": {"b": "NZ"}}, "NZ needs a hand-written kernel"),
        ({"types": {"c": "float32"}}, "write them under `dtypes`"),
        ({"basic_m": 16}, "basic_m"),
        ({"single_core": [0, 16, 16]}, "single_core"),
    ],
)
def test_each_rule_shows_its_sum(plan, keys, expected):
    assert expected in refusal(plan, {**LARGE, **keys})


def test_by_default_an_operand_that_fits_one_load_is_loaded_once(plan):
    chosen = tiling(plan({**SEED, "single_core": [64, 256, 128]}))
    assert [chosen[field] for field in ("stepKa", "depthA1", "stepKb", "depthB1")] == [4, 4, 4, 8]


def test_the_mdl_rules_do_not_bind_norm(plan):
    assert tiling(plan({**LARGE, "mode": "norm", "step_m": 2, "step_ka": 3, "step_kb": 2}))["stepM"] == 2


def test_base_k_counts_c0_units_when_only_b_is_transposed(plan):
    assert tiling(plan({**SEED, "base": [64, 128, 8]}, dtypes=["float32"]))["base"][2] == 8
    assert "16 is not a multiple of 32" in refusal(plan, {**SEED, "base": [64, 128, 16]}, dtypes=["int8"])


@pytest.mark.parametrize(
    ("dtypes", "expected"),
    [
        ({"a": "float16", "b": "float32"}, "cannot multiply float16 by float32"),
        ({"a": "int32"}, "cannot multiply int32 by int32"),
        ({"a": "int8", "c": "float16"}, "give c one of these types: int32"),
        ({"a": "bfloat16", "bias": "bfloat16"}, "cannot add a bias of bfloat16"),
    ],
)
def test_types_that_the_cube_lacks_are_refused(plan, dtypes, expected):
    assert expected in refusal(plan, {**LARGE, "bias": True}, dtypes=[dtypes])


def test_int8_sums_default_to_int32(plan):
    variants = plan({**LARGE, "bias": True}, dtypes=["float16", "int8"]).variants
    assert [[dtype.name for dtype in variant.dtypes.values()] for variant in variants] == [
        ["float16", "float16", "float32", "float16"],
        ["int8", "int8", "int32", "int32"],
    ]


def test_a_when_may_not_promise_more_than_the_bound(plan):
    message = refusal(plan, {"p": profile("k <= 256")})
    assert "k = 129" in message
    assert "raise the bound to 256" in message
    assert len(plan({"p": profile("k <= 128"), "q": profile("k > 128", 4096)}).variants) == 2


def test_a_profile_that_can_never_be_chosen_is_refused_unless_it_is_the_baseline(plan):
    profiles = {"wide": profile("k <= 128"), "narrow": profile("k <= 64 and m > 3")}
    assert 'profile "narrow" can never be chosen' in refusal(plan, profiles)
    assert not plan(profiles, baseline="narrow").warnings
    assert "no call meets k > 200 and k <= 128" in refusal(plan, {"p": profile("k > 200")})


def test_a_profile_without_when_passes_a_longer_k_on(plan):
    assert not plan({"short": profile(), "long": profile(k=129)}).warnings
    assert "can never be chosen" in refusal(plan, {"long": profile(k=129), "short": profile()})


def test_conditions_that_cannot_be_settled_only_warn(plan):
    assert not plan({"small": profile("m * n <= 4096"), "rest": profile()}).warnings
    (warning,) = plan({"even": profile("m % 2 == 0"), "fours": profile("m % 4 == 0")}).warnings
    assert "was chosen for none of the shapes tried" in warning.message


@pytest.mark.parametrize("when", [None, "k <= 128"])
def test_a_case_that_no_profile_takes_is_refused(plan, when):
    assert "no profile takes the case" in refusal(
        plan, {"p": profile(when)}, cases=[{"m": 1, "n": 1, "k": 129}]
    )


def test_profiles_must_agree_on_the_arguments(plan):
    assert '"bias" differs between profiles' in refusal(
        plan, {"p": profile(), "q": profile(k=256, bias=True)}
    )
    assert "has 0 Matmuls" in refusal(plan, {"p": {"when": "k < 9"}})
    assert "add `bias: true`" in refusal(plan, {"p": profile()}, inputs={"bias": {"shape": ["n"]}})


def test_a_hand_written_kernel_states_its_single_shape(plan):
    keys = {
        "kernel": {"source": "kernel.asc"},
        "inputs": {"x": {"shape": ["rows", "d"]}},
        "outputs": {"y": {}},
    }
    keys["reference"] = "numpy.abs"
    shape = {"single_shape": ["min(rows, 64)", 64, "2 * d"]}
    assert "where K is 130 > 128" in refusal(plan, {"p": profile("d <= 65", **shape)}, **keys)
    assert "matmuls.h" in " ".join(plan({"p": profile("d <= 64", **shape)}, **keys).files)
    assert 'unknown name "e"' in refusal(plan, {"p": profile(single_shape=[1, 1, "e"])}, **keys)
    assert 'did you mean "float32"' in refusal(plan, {"p": profile(types={"c": "flaot32"})}, **keys)


def test_every_key_of_a_matmul_has_a_field():
    keys = SCHEMA["profile"]["matmuls"]["additionalProperties"]["properties"]
    assert set(Entry._fields) - {"name", "path", "places"} == set(keys)


SIZES = st.lists(st.sampled_from([1, 7, 16, 40, 100, 128, 256, 1000, 5000]), min_size=3, max_size=3)
OPTIONS = st.fixed_dictionaries(
    {key: st.booleans() for key in ("transpose_a", "transpose_b", "bias")},
    optional={"mode": st.sampled_from(["norm", "mdl", "specialmdl"]), "db_l0c": st.sampled_from([1, 2])},
)


@settings(max_examples=25)
@given(SIZES, OPTIONS, st.sampled_from(["Ascend910B3", "Ascend950PR_9599"]))
def test_the_bounds_alone_give_buffers_that_fit(plan, bounds, options, soc):
    planned = plan({"single_core": bounds, **options}, soc=soc, dtypes=["float16", "float32", "int8"])
    for facts, memory in itertools.product(planned.facts.values(), ("L1", "L0A", "L0B", "L0C")):
        used = sum(each["count"] * each["bytes"] for each in facts["buffers"] if each["memory"] == memory)
        assert 0 < used <= getattr(planned.soc, f"{memory.lower()}_bytes")


@settings(max_examples=25)
@given(SIZES, SIZES, OPTIONS, st.sampled_from(["float16", "float32", "int8"]))
def test_the_base_that_a_refusal_offers_is_accepted(plan, base, typical, options, dtype):
    keys = {"single_core": [5000] * 3, "typical": typical, **options}
    try:
        plan({**keys, "base": base}, dtypes=[dtype])
    except UserError as error:
        (offered,) = set(re.findall(r"`base: (\[.*?\])` works", str(error)))
        assert tiling(plan({**keys, "base": yaml.safe_load(offered)}, dtypes=[dtype]))
