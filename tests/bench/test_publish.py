"""Tests publish.py, and that the committed charts and tables are what the results give."""

import json
import re
from xml.etree import ElementTree

import publish
import pytest
from benchmark.charts import charts, svg
from benchmark.kernels.cases import Case

RESULTS = json.loads((publish.FOLDER / publish.RESULTS).read_text(encoding="utf-8"))
FILES = publish.generate(RESULTS)


def test_the_committed_files_are_what_the_results_give():
    committed = {path.name: path.read_text(encoding="utf-8") for path in publish.FOLDER.iterdir()}
    stale = [name for name in committed | FILES if committed.get(name) != FILES.get(name)]
    assert not stale, "run tests/bench/publish.py"


def test_every_chart_is_well_formed_and_on_the_page():
    page = publish.FOLDER.with_suffix(".md").read_text(encoding="utf-8")
    for name in charts.CHARTS.keys() & FILES.keys():
        assert ElementTree.fromstring(FILES[name]).findtext("{*}title")
        assert f"](speed/{name})" in page


def test_no_target_or_verdict_is_published():
    for name, text in FILES.items():
        assert not re.search(r"\b(targets?|goal|met|missed|judged)\b", text, re.IGNORECASE), name


def test_any_kernel_that_loses_is_charted():
    slow = Case("scan:u32:123", "scan", "u32", [123], ns=100, baseline_ns=50)
    fast = Case("scan:u32:456", "scan", "u32", [456], ns=100, baseline_ns=200)
    chart = charts.kernels({"kernels": {"cases": [slow.to_json(), fast.to_json()]}})
    assert "scan of 123 u32" in chart and "456 u32" not in chart
    bars = ElementTree.fromstring(chart).findall("{*}rect")
    assert [bar.get("fill") for bar in bars] == [svg.ORANGE]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"errors": ["wrong result"]}, "failed or was cut short"),
        ({}, "failed or was cut short"),
        ({"errors": [], "shrink": 2}, "shrunk or ran on a CPU"),
        ({"errors": [], "device": {"kind": "cpu"}}, "shrunk or ran on a CPU"),
    ],
)
def test_only_a_complete_run_on_a_gpu_is_taken(change, cause, tmp_path):
    path, run = tmp_path / "run.json", RESULTS["service"][0]
    path.write_text(json.dumps({"service": run | {"errors": []}}))
    assert publish.read_runs([path]) == {"service": [run]}
    path.write_text(json.dumps({"service": run | change}))
    with pytest.raises(ValueError, match=cause):
        publish.read_runs([path])
