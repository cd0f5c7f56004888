import json
import math
import re

import pytest

from opreg.authoring.tune.ranking import rank
from opreg.authoring.tune.search import Allowance, Search
from opreg.authoring.tune.trials import Tiling
from opreg.authoring.tune.writing import add_profiles
from opreg.files.strict_yaml import load_document
from opreg.planning.project import Project
from opreg.settings import Settings

# With it the largest block wins, as it moves the fewest bytes.
SLOW_L2 = {"OPREG_COSTS": "l2_rate=10"}
POOR = {
    "ascendc": """
        backend: ascendc  # keep this comment
        formula: y = x + 1
        dtypes: float32
        profiles:
          poor: {tile_length: 32}
        cases: [{n: 200000}]
    """,
    "catlass": """
        backend: catlass  # keep this comment
        kind: matmul
        profiles:
          poor: {l1_tile: [16, 16, 16]}
        cases: [{m: 1024, n: 512, k: 64}]
    """,
    "tilelang": """
        backend: tilelang  # keep this comment
        kind: matmul
        profiles:
          poor: {block: [16, 64, 32]}
        cases: [{m: 1024, n: 512, k: 64}]
    """,
}


@pytest.mark.parametrize(
    ("backend", "when"),
    [
        ("ascendc", "numel(x) == 200000"),
        *((each, "m == 1024 and k == 64 and n == 512") for each in ("catlass", "tilelang")),
    ],
)
def test_it_improves_on_a_poor_profile(project, backend, when):
    file = project.write("registry/op.yaml", POOR[backend])
    before = file.read_text()
    first = project.opreg("tune", "op", "--budget", "1").stdout
    assert (
        "which are not a time" if backend == "tilelang" else "ranked by the host model's estimate"
    ) in first
    assert "the same command goes on from here" in first
    assert float(re.search(r"^1 +\S+ +(\S+)", first, re.MULTILINE)[1]) < 0.7
    assert file.read_text() == before
    second = project.opreg("tune", "op", "--budget", "0", "--write").stdout
    assert "resuming: 2 tiling(s) are already measured" in second
    assert [line for line in file.read_text().splitlines() if "tuned_1" not in line] == before.splitlines()
    profiles = load_document(project.root, "registry/op.yaml").data["profiles"]
    assert list(profiles) == ["tuned_1", "poor"]
    assert profiles["tuned_1"]["when"] == when


def test_only_the_shape_asked_for_is_tuned_and_other_calls_keep_the_implied_profile(project):
    project.write("registry/op.yaml", "backend: ascendc\nkind: matmul\n")
    said = project.opreg(
        "tune", "op", "case=m:256,n:512,k:1024", "--budget", "1", "--write", env=SLOW_L2
    ).stdout
    assert re.findall(r"^case (.*)", said, re.MULTILINE) == ["m:256,n:512,k:1024"]
    profiles = load_document(project.root, "registry/op.yaml").data["profiles"]
    assert profiles["tuned_1"]["when"] == "m == 256 and k == 1024 and n == 512"
    assert profiles["default"] == {"matmuls": {"mm": {"single_core": [128, 256, 65535]}}}


def test_a_winner_for_every_call_takes_the_place_of_the_implied_profile(project):
    project.write("registry/op.yaml", "backend: ascendc\nkind: matmul\n")
    project.opreg("tune", "op", "--budget", "1", "--write", env=SLOW_L2)
    profiles = load_document(project.root, "registry/op.yaml").data["profiles"]
    assert {name: list(keys) for name, keys in profiles.items()} == {"tuned_1": ["matmuls"]}


def test_a_win_on_the_large_shape_leaves_other_calls_to_their_profiles(project):
    profiles = "{few: {when: numel(x) < 100, tile_length: 128}, many: {tile_length: 256}}"
    project.write(
        "registry/op.yaml", f"backend: ascendc\nformula: y = x + 1\ndtypes: half\nprofiles: {profiles}"
    )
    said = project.opreg("tune", "op", "--budget", "1", "--write").stdout
    assert re.findall(r"({.*}) \(in use\)", said) == ["{tile_length: 256}"]
    written = load_document(project.root, "registry/op.yaml").data["profiles"]
    assert written["tuned_1"]["when"] == "numel(x) == 2097152"


def test_an_operator_of_one_fixed_shape_is_ranked(project):
    project.write(
        "registry/op.yaml", "backend: ascendc\ninputs: {x: {shape: [4, 64]}}\nformula: y = x\ndtypes: half"
    )
    assert re.search(r"case fixed\n.*\n.*\(in use\)", project.opreg("tune", "op", "--budget", "0").stdout)


def searched(project, cost, budget):
    """The ranking that a search reaches where `cost` of a profile's keys is its time, and what it reports."""

    def run_build(settings, *words):
        rows = []
        for name in settings.op:
            keys = load_document(settings.root, f"registry/{name}.yaml").data["profiles"]["default"]
            rows.append({**row("passed", cost(keys)), "operator": name, "check": "perf"})
        results = settings.root / settings.result_files[0]
        results.parent.mkdir(exist_ok=True)
        results.write_text(json.dumps({"results": rows}))
        return 0, ""

    said = []
    search = Search(Project(Settings(project.root, project.environ, op=("op",), target="host")), run_build)
    return rank(search.run(Allowance(budget), said.append))["a"], said


@pytest.mark.parametrize(
    ("text", "best"),
    [
        (
            "inputs: {x: {shape: [..., n]}}\nformula: y = x - amax(x)\ndtypes: half\ncases: [{name: a, n: 8}]",
            {"cores": 10, "tile_length": 2048, "tile_rows": 4, "bypass_l2": ["x"]},
        ),
        (
            "inputs: {x: {shape: [m, k]}, w: {shape: [k, k]}}\nformula: y = x @ w\ndtypes: half\n"
            "cases: [{name: a, m: 8, k: 8}]",
            {"cores": 5, "block": [128, 128], "split_k": 4, "bypass_l2": ["w"]},
        ),
    ],
    ids=["rows", "product"],
)
def test_gains_from_different_keys_add_up_over_several_runs(project, text, best):
    def cost(keys):
        return 1 + sum(keys.get(key) != best.get(key) for key in {*keys, *best})

    project.write("registry/op.yaml", f"backend: ascendc\n{text}")
    first, said = searched(project, cost, 12)
    assert first[0].cost > 1 and "the budget is spent" in said[-1]
    second, said = searched(project, cost, 25)
    assert said[0] == "resuming: 13 tiling(s) are already measured"
    assert second[0].tiling.options == best


def test_a_winner_for_every_call_has_no_key_that_suits_only_one_size(project):
    project.write("registry/op.yaml", "backend: ascendc\nformula: y = x - amax(x)\ndtypes: half")
    entries, _ = searched(project, lambda keys: 9 - len(keys), math.inf)
    assert {key for each in entries for key in each.tiling.options} == {"tile_length", "bypass_l2"}


def row(status, microseconds=1):
    return {"status": status, "case": "a", "metrics": {"microseconds": microseconds}}


def test_a_fast_tiling_that_fails_a_check_or_misses_a_dtype_is_not_ranked():
    slow, quick, wrong, partial = (Tiling({"tile_length": size}) for size in range(4))
    measured = [
        (slow, [row("passed", 5), row("passed", 5)]),
        (quick, [row("passed", 2), row("passed", 6)]),
        (wrong, [row("passed"), row("passed"), row("failed")]),
        (partial, [row("passed"), row("skipped")]),
    ]
    assert rank(measured) == {"a": [(8, quick), (10, slow)]}


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("a: 1  # 注释", "a: 1  # 注释\nprofiles:\n  new: {b: 2}"),
        ("profiles: {old: {}}\n", "profiles: {new: {b: 2}, old: {}}\n"),
        ("profiles:  # x\n    # y\n    old:\n", "profiles:  # x\n    new: {b: 2}\n    # y\n    old:\n"),
    ],
)
@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-16", "\r\n"), ("gbk", "\r\n")])
def test_writing_keeps_the_file_as_it_was_saved(project, before, after, encoding, newline):
    file = project.write("a.yaml", f"# 头\n{before}".replace("\n", newline).encode(encoding))
    add_profiles(project.root, "a.yaml", {"new": "{b: 2}"})
    assert file.read_bytes() == f"# 头\n{after}".replace("\n", newline).encode(encoding)


def test_a_case_may_give_a_shape_and_measurements_hold_only_while_they_are_true(project):
    keys = "backend: tilelang\nformula: y = x + 1\ndtypes: float32\nattrs: {unused: 1}\nreference: ref.py:f"
    project.write("registry/op.yaml", f"{keys}\ncases: [{{n: 8}}]\nprofiles: {{poor: {{block: [512]}}}}")
    project.write("operators/op/ref.py", "from common.one import ONE\nf = lambda x, unused: x + ONE")
    project.write("common/one.py", "ONE = 1")

    def tune(budget, fails=False):
        return project.opreg("tune", "op", "case=x:8x4096", "--budget", budget, fails=fails).output

    first = tune("1")
    assert first.count(": passed") == 2
    assert "case x:8x4096" in first
    for file in project.root.glob("build/**/measured/*"):
        file.write_bytes(file.read_bytes().replace(b"x:8x4096", b"x:8x4097"))
    assert "resuming" not in tune("0")
    project.write("common/one.py", "ONE = 2")
    assert "no tiling passed" in tune("0", fails=True)
