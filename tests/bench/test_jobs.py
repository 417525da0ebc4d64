"""Tests the checks and verdicts of the benchmark's whole jobs. No test depends on a speed."""

import numpy as np
import pytest
from benchmark import runs
from benchmark.jobs import report
from benchmark.jobs.rows import JOBS
from benchmark.jobs.sides import Side
from benchmark.jobs.workloads import WORKLOADS


@pytest.mark.parametrize("name", JOBS)
def test_a_check_accepts_numpys_result_and_refuses_one_with_a_wrong_element(name):
    job = WORKLOADS[name](16384)
    result = np.array(job.numpy(Side(on_gpu=False))[0]())
    job.check(result)
    result.flat[-1] += 1
    with pytest.raises(AssertionError):
        job.check(result)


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
