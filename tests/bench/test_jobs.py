"""Tests the checks and verdicts of the benchmark's whole jobs. No test depends on a speed."""

import numpy as np
import pytest
from benchmark import runs
from benchmark.jobs import report
from benchmark.jobs.cookbook import RECIPES
from benchmark.jobs.rows import ROWS
from benchmark.jobs.workloads import WORKLOADS


@pytest.mark.parametrize("name", [name for name, row in ROWS.items() if "numpy" in row.sides])
def test_a_check_accepts_numpys_result_and_refuses_one_with_a_wrong_element(name):
    job = (WORKLOADS | RECIPES)[name](16384)
    result = job.numpy(None)[0]()
    arrays = [np.array(x) for x in (result if isinstance(result, tuple) else [result])]
    job.check(*arrays)
    arrays[-1].flat[0] -= 1
    with pytest.raises(AssertionError):
        job.check(*arrays)


def test_each_job_is_judged_against_its_own_baseline():
    run = runs.new_run(runs.Device("a GPU", "discrete", "a driver"), "", "", 1)
    own = {"vkmill": {"warm": 1e-3, "first": 1, "bytes": 8e8}}
    run["releases"] = {"vkmill": "vkmill", "torch": "PyTorch"}
    run["read_gb_per_second"] = 1000
    run["jobs"] = {
        "expression": own,
        "filter": own | {"torch": {"warm": 1.9e-3}},
        "where": {"vkmill": {"warm": 0.9e-3}},
        "few-groups": own | {"torch": {"warm": 1}},
        "bincount": {"vkmill": {"failed": True}},
    }
    verdicts = [report.judge(run, name) for name in run["jobs"]]
    assert verdicts == ["met", "**MISSED**", "met", "not judged", "**FAILED**"]
    assert report.report(run, True)[-1] == "Targets: 2 met, 2 missed, 1 not judged."
