"""A project's own backend, which is in plugin/."""

import json

import pytest

HOST = ("target=host", "soc=Ascend910B3")


@pytest.fixture(scope="module")
def copy(released_project):
    def copy():
        project = released_project("plugin")
        paths = [str(project.root / "lib"), *filter(None, [project.environ.get("PYTHONPATH")])]
        project.environ["PYTHONPATH"] = ":".join(paths)
        return project

    return copy


@pytest.fixture
def every(copy):
    return copy()


@pytest.fixture(scope="module")
def checked(copy):
    project = copy()
    project.scons("precision", "op=scale,emulated,product", *HOST, "seed=5")
    return project


def rows_of(project, operator):
    return [row for row in project.results() if row["operator"] == operator]


def verdicts(rows):
    """Those of the cases that ran."""
    return {(row["status"], row["evidence"]) for row in rows if row["status"] != "skipped"}


def own_facts(project, *words):
    return json.loads(project.opreg("explain", "emulated", "--json", *words).stdout)["variants"][0]["own"]


def test_a_host_unit_is_built_and_checked(checked):
    rows = rows_of(checked, "scale")
    assert verdicts(rows) == {("passed", "host")}
    assert {row["variant"] for row in rows} == {"scale_float32_short", "scale_float32_long"}


def test_a_harness_gives_the_launcher_the_reference_and_the_cases(checked):
    rows = rows_of(checked, "emulated")
    passed = {row["case"] for row in rows if (row["status"], row["evidence"]) == ("passed", "emulated")}
    assert passed >= {"tile", "filled", "narrow", "loose", "drawn_5", "little"}
    assert any("every has no huge size" in row["message"] for row in rows if row["status"] == "skipped")


def test_the_matmul_signature_and_harness_serve_another_backend(checked):
    assert verdicts(rows_of(checked, "product")) == {("passed", "emulated")}


def test_a_step_reads_a_unit(checked):
    (copied,) = checked.root.glob("build/**/emulated/copied.txt")
    assert copied.read_text().split() == ["unit", "emulated", "half", "2", "2201"]


def test_the_report_hook_sees_the_rows_of_the_file(checked):
    assert json.loads((checked.root / "reported.json").read_text()) == checked.results()


def test_formulas_imply_their_tensors_and_a_target_is_added(every):
    every.scons("smoke", "op=asked,implied", *HOST)
    assert (
        verdicts(rows_of(every, "asked")) == verdicts(rows_of(every, "implied")) == {("passed", "emulated")}
    )
    assert (every.root / "added.txt").read_text() == "asked,implied"


def test_faults_fail_and_gaps_are_skipped(every):
    expected = {
        "wrong": ("failed", ""),
        "raises": ("failed", "every has a fault"),
        "unavailable": ("skipped", "every has no device"),
        "skip": ("skipped", "every skips this"),
        "unsupported": ("skipped", "every cannot build this"),
    }
    for file in (every.root / "registry").iterdir():
        file.unlink()
    for fault in expected:
        every.write(f"registry/{fault}.yaml", f"backend: every\nkind: emulated\nfault: {fault}\n")
    every.scons("-k", "smoke", *HOST, fails=True)
    for fault, (status, words) in expected.items():
        rows = rows_of(every, fault)
        assert rows and all(row["status"] == status and words in row["message"] for row in rows), rows


def test_problems_are_located(every):
    every.write("registry/zero.yaml", "backend: every\nkind: emulated\nfactor: 0\n")
    every.write("registry/one.yaml", "backend: every\nkind: emulated\nfactor: 1\n")
    every.write("registry/odd.yaml", "backend: every\nkind: odd\n")
    output = every.opreg("check", *HOST, fails=True).output + every.opreg("check", "op=one", *HOST).output
    for words in ("zero.yaml:3:9", "every refuses 0", "every takes 1", "one.yaml:3:9", "every finds 1 idle"):
        assert words in output
    assert "odd.yaml:2:7" in output and "every lacks the kind odd" in output


def test_hooks_see_the_settings_and_the_soc(every):
    every.write("marker", "")
    facts = own_facts(every, "target=host", "soc=Ascend950PR_9599", "catlass=/c", "apace=/a", "tilelang=/t")
    seen = {
        "libraries": ["/c", "/a", "/t"],
        "target": "host",
        "release": None,
        "fixture": False,
        "marker": True,
    }
    assert facts == {"bytes": 2, "arch": 3510, "seen": seen}


def test_a_backend_can_tell_the_fixture(every):
    every.opreg("verify", "8.5", "smoke", "op=emulated", "soc=Ascend910B3")
    fixtures = [path for path in every.root.glob("build/fixture/*8.5*") if path.is_dir()]
    (row, *_) = every.results()
    if not fixtures and row["evidence"] == "emulated":
        pytest.skip("CANN 8.5 is installed, so there is no fixture")
    assert row["status"] == "passed" and row["evidence"].startswith("emulated8.5") and row["fixture"] is True
    (fixture,) = fixtures
    seen = own_facts(every, f"cann={fixture}", "soc=Ascend910B3")["seen"]
    assert (seen["fixture"], seen["target"], seen["series"]) == (True, "npu", [8, 5])
    assert seen["release"].startswith("8.5")


def test_a_launcher_counts_or_times(every):
    every.scons("perf", "op=emulated,timed", "case=n:100", *HOST)
    metrics = {row["operator"]: row["metrics"] for row in every.results() if row["check"] == "perf"}
    assert metrics["emulated"]["global_bytes"] == 100 * (2 + 4)
    assert metrics["timed"]["microseconds"] == 80


def test_tune_tries_the_tilings(every):
    every.opreg("tune", "timed", "--budget", "2", "--write", *HOST)
    text = (every.root / "registry/timed.yaml").read_text()
    assert "chunk: 64" in text and "chunk: 16" not in text


def test_a_starter_and_a_design_document(every):
    every.opreg("new", "fresh", "backend=every", "dtype=float16")
    assert "dtypes: [float16]" in (every.root / "registry/fresh.yaml").read_text()
    assert (every.root / "operators/fresh/notes.txt").read_text() == "Notes on fresh.\n"
    every.scons("design", "op=fresh", *HOST)
    assert "# design of fresh, times 2" in (every.root / "build/design/fresh.md").read_text()


def test_a_toolchain_and_an_executor_replace_the_stock_ones(every):
    run = every.scons("build", "op=scale", env={"EVERY_TOOLS": "1"})
    assert run.returncode == 0 and run.output == run.stdout + run.stderr and "every chose it" in run.output
    (library,) = every.root.glob("build/plain/**/libscale.so")
    assert b"opreg_scale" in library.read_bytes() and b'say "no" \\ %s' in library.read_bytes()
    assert "c++" in (every.root / "executed.txt").read_text().split()
