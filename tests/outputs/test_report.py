import json
from html.parser import HTMLParser

import numpy as np
import pytest
from checks.bench import FACTS, run

from opreg.errors import UserError
from opreg.outputs.report import read_results, render_report

HOSTILE = '"><script>alert(1)</script>'


class Page(HTMLParser):
    def __init__(self, rows):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(render_report(HOSTILE, rows))

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data


def test_a_failure_is_drawn_where_it_lies():
    def kernel(x):
        x[-1, -1] += 1
        return x

    page = Page(run("formula: y = x", kernel, case="rows:16,cols:64"))
    [cell] = [attrs for tag, attrs in page.tags if tag == "rect" and "opacity" in attrs]
    assert (float(cell["x"]), float(cell["y"])) == (384 - 6, 96 - 6)
    assert "first at index [15, 63]" in page.text
    assert "Nothing here ran on an NPU" in page.text


def test_each_count_has_the_colour_of_its_own_status():
    row = {"operator": "op", "variant": "op_float32", "check": "smoke", "case": "n:1", "evidence": "host"}
    html = render_report("", [{**row, "status": each, "message": "why"} for each in ("passed", "failed")])
    assert '<span class="failed">1 failed</span>, <span class="passed">1 passed</span>' in html


def test_a_buffer_without_a_name_does_not_repeat_its_size():
    facts = {**FACTS, "buffers": [{"memory": "L1", "bytes": 393_216}]}
    assert Page(run("formula: y = x", lambda x: x, "smoke", facts=facts)).text.count("393,216") == 1


def test_errors_are_plotted_over_the_input():
    page = Page(run("formula: y = x", lambda x: np.where(x > 1, x * 1.5, x), case="range"))
    heights = [float(attrs["height"]) for tag, attrs in page.tags if tag == "rect" and "opacity" not in attrs]
    assert heights[0] == 1 < heights[-1]


def test_budgets_and_perf_are_drawn_to_scale():
    facts = {**FACTS, "buffers": [{"name": "x", "count": 2, "bytes": 49152}]}
    rows = run("formula: y = x", lambda x: x, "smoke", facts=facts)
    rows += run("formula: y = x", lambda x: x, "perf", "n:100", counts=lambda _: {"bytes": {"GM->UB": 1600}})
    page = Page(rows)
    assert "UB: 98,304 of 196,608 bytes" in page.text
    assert [attrs["style"] for _, attrs in page.tags if "style" in attrs] == [
        f"width: {n}.0%" for n in (50, 100, 25)
    ]


def test_text_stays_text_and_the_page_stands_alone():
    keys = ("operator", "variant", "case", "evidence", "message", "soc", "summary")
    page = Page(
        [{**dict.fromkeys(keys, HOSTILE), "check": "smoke", "status": s} for s in ("failed", "skipped")]
    )
    assert HOSTILE in page.text
    assert "script" not in [tag for tag, _ in page.tags]
    assert all(a.get("href", "#").startswith(("#", "data:")) and "src" not in a for _, a in page.tags)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (None, "there is no build/results.json"),
        ("{\n x", ":2:2: this is not JSON"),
        ("[]", "not results of format 1"),
    ],
)
def test_missing_or_damaged_results_are_explained(project, content, words):
    if content:
        project.write("build/results.json", content)
    with pytest.raises(UserError, match=words):
        read_results(project.root)


def test_the_command_writes_the_page(project):
    project.write("build/results.json", json.dumps({"format": 1, "results": []}))
    project.opreg("report")
    assert "No check ran" in (project.root / "build/report.html").read_text()


def test_an_estimate_is_drawn_to_scale():
    estimate = {
        "microseconds": 100,
        "warm_microseconds": 10,
        "cube_microseconds": 10,
        "vector_microseconds": 1,
        "hbm_gigabytes_per_second": 1000,
    }
    row = {
        "operator": "op",
        "variant": "v",
        "check": "perf",
        "case": "a",
        "status": "passed",
        "evidence": "host",
    }
    row |= {"summary": "words", "estimate": estimate, "metrics": {"least_global_bytes": 10**8}}
    events = [
        {"ph": "M", "name": "process_name", "pid": 1, "args": {"core": "cube core 0", "case": "a"}},
        {"ph": "M", "name": "thread_name", "pid": 1, "tid": 3, "args": {"name": "M"}},
        {"ph": "X", "name": "Mmad", "pid": 1, "tid": 3, "ts": 25, "dur": 50, "args": {"line": HOSTILE}},
    ]
    html = render_report("", [row], {"v": events})
    assert '<rect x="140.0" y="2" width="280.0"' in html
    assert "<script>" not in html
    assert "10% of the cube unit's peak" in html
    assert '<circle cx="112.0" cy="33.3"' in html  # on the slope, a tenth of the way to the ridge
    assert "Estimated timeline" not in render_report("", [row])
