"""Result files that the release wrote. The times in perf-saved.json are those of a mock of ACL and msprof."""

import html
import json
from pathlib import Path

import pytest

STORED = Path(__file__).with_name("stored")


@pytest.mark.parametrize("name", ["results.json", "perf-saved.json"])
def test_the_report_shows_all_of_it(project, name):
    text = (STORED / name).read_bytes()
    project.write("build/results.json", text)
    project.opreg("report")
    page = html.unescape((project.root / "build/report.html").read_text(encoding="utf-8"))
    rows = json.loads(text)["results"]
    assert project.results() == rows
    for row in rows:
        shown = [row["variant"], row.get("summary", ""), *(each["name"] for each in row.get("buffers", ()))]
        if row["status"] != "passed":
            shown += row["message"].splitlines()
        if row["status"] == "failed":
            shown.append(row["case"])
        assert [each for each in shown if each.strip() not in page] == []
    if any("error_by_input" in json.dumps(row) for row in rows):
        assert "<svg" in page
