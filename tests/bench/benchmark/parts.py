"""The table of the benchmark's parts, in the order in which they run."""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from .jobs import measure as jobs
from .jobs import report as jobs_report
from .jobs.rows import EXAMPLES, JOBS
from .kernels import measure as kernels
from .kernels import report as kernels_report
from .python import package, plain
from .runs import Figures
from .service import measure as service
from .service import report as service_report


class Part(NamedTuple):
    """One part of the benchmark.

    `measure(options, scratch, run)` adds figures to the run. It returns the errors of vkmill's
    jobs, or raises Failure if it cannot go on. `report(run, internal)` returns blocks of Markdown,
    which include the targets, their verdicts and the GPU's clock only if `internal` is true.
    """

    title: str
    measure: Callable[[argparse.Namespace, Path, Figures], list[str]]
    report: Callable[[Figures, bool], list[str]]


PARTS = {
    "plain": Part("First calls and plain Python", plain.measure, plain.report),
    "jobs": Part("Whole jobs", partial(jobs.measure, JOBS), jobs_report.report),
    "kernels": Part("The kernels", kernels.measure, kernels_report.report),
    "service": Part("The service", service.measure, service_report.report),
    "python": Part("Python beside NumPy", package.measure, package.report),
    "examples": Part("The cookbook", partial(jobs.measure, EXAMPLES), jobs_report.report_examples),
}
