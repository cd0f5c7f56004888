"""`scons perf` on the host: the estimate of each row, dry runs, the trace and the report."""

import json
import re

import pytest

from opreg.hardware.costs import Costs

HUGE = 2**31 + 1000
OPERATOR = f"""
backend: ascendc
formula: y = x + 1
dtypes: [float32]
profiles: {{wide: {{tile_length: 8192}}}}
cases: [{{n: 300000}}, {{n: {HUGE}}}, {{n: {2**40}}}]
"""


def perf_rows(project):
    rows = json.loads((project.root / "build/results.json").read_text())["results"]
    return rows, [row for row in rows if row["check"] == "perf"]


def test_rows_have_estimates_and_a_case_too_large_gets_a_dry_run(project):
    project.write("registry/op.yaml", OPERATOR)
    said = project.scons("perf").stdout
    rows, (small, huge, beyond) = perf_rows(project)
    assert beyond["status"] == "skipped"
    assert beyond["message"].startswith("too large")
    for row in (small, huge):
        estimate = row["estimate"]
        assert row["status"] == "passed"
        assert "microseconds" not in row["metrics"]
        assert "traceEvents" not in estimate
        assert estimate["bound"] in estimate["pipes"]
        assert estimate["warm_microseconds"] > 0
        least = row["metrics"]["least_global_bytes"] / Costs().hbm_rate / 1e3
        assert estimate["floor_microseconds"] == pytest.approx(least, abs=1e-3)
        assert f"bound by pipe {estimate['bound']}" in row["summary"]
        assert row["summary"] in said
    assert (small["evidence"], huge["evidence"]) == ("host", "host-dry")
    assert huge["metrics"]["global_bytes"] == 8 * HUGE
    assert 1 < huge["estimate"]["microseconds"] / huge["estimate"]["floor_microseconds"] < 1.5
    assert "estimate, from a dry run" in huge["summary"]
    assert [row["status"] for row in rows if row["check"] == "precision" and row["case"] == huge["case"]] == [
        "skipped"
    ]

    trace = json.loads((project.root / f"build/perf/{small['variant']}.trace.json").read_text())
    cores = [each for each in trace["traceEvents"] if each["name"] == "process_name"]
    assert {each["args"]["case"] for each in cores} == {small["case"], huge["case"]}
    assert len({each["pid"] for each in cores}) == len(cores)

    project.opreg("report")
    page = (project.root / "build/report.html").read_text()
    assert page.count("Estimated timeline") == page.count("Estimated roofline") == 2
    assert page.count(">vector MTE2<") == 2
    assert "<title>DataCopy" in page
    assert len(page) < 1_000_000

    project.scons("-c")
    assert not (project.root / "build/perf").exists()


def test_a_kernel_that_its_data_steers_says_so_in_place_of_an_estimate(project):
    project.write("registry/op.yaml", "backend: ascendc\nkind: index_select\ndtypes: [float32]\n")
    project.scons("perf", "case=input:8x64,index:16,dim:0", env={"OPREG_DRY_RUN": "1"})
    _, [row] = perf_rows(project)
    assert (row["status"], row["evidence"]) == ("passed", "host-dry")  # so few indices are held
    project.scons("perf", "case=input:8x4096,index:530000,dim:0")
    _, [row] = perf_rows(project)
    assert row["status"] == "skipped"
    assert re.search(r"control flow reads its data: GetValue at \S+:\d+", row["message"])
    assert "estimate" not in row
