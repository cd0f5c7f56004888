from xml.etree import ElementTree

from checks.bench import run, statuses

from opreg import results
from opreg.outputs.report import render_report

COPY = "formula: y = x\ndtypes: [float32]\ncases: [{n: 1}, {n: 2}, {n: 3}]\n"


def overruns(call):
    [n] = call.binding.shapes["x"]
    return [f"k.asc:{7 + n % 2}: [bounds] reads <{n * 4}> bytes"]


def test_a_launchers_warnings_reach_the_row_the_summary_junit_and_the_report(tmp_path):
    rows = run(COPY, lambda x: x, warnings=overruns)
    assert statuses(rows) == {"passed"}
    assert rows[1]["warnings"] == ["k.asc:7: [bounds] reads <8> bytes"]
    *_, odd, even, totals = results.summary(rows)
    assert odd.startswith(
        "warning: k.asc:8: [bounds] reads <4> bytes\n  in precision op_float32, case n:1, and"
    )
    assert even == "warning: k.asc:7: [bounds] reads <8> bytes\n  in precision op_float32, case n:2"
    assert "3 passed in 1 variant(s), with 2 warning(s);" in totals
    results.write_results(tmp_path, rows)
    printed = [each.text for each in ElementTree.parse(tmp_path / "build/junit.xml").iter("system-err")]
    assert printed[1] == "warning: k.asc:7: [bounds] reads <8> bytes"
    assert "Warning in 2 case(s): k.asc:8: [bounds] reads &lt;4&gt; bytes" in render_report("", rows)
