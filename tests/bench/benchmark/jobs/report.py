"""Makes the reports of the parts `jobs` and `examples`."""

from ..markdown import figure, speedup, table
from ..runs import Figures, is_representative, ratio
from ..targets import FAILED, tally, verdict
from .rows import LIMIT, OWN_SIDES, ROWS, SIDES


def seconds(run: Figures, name: str, side: str) -> float:
    """Returns a job's time on a side, or 0 if it is missing."""
    if side == LIMIT:
        size = run["jobs"][name].get("vkmill", {}).get("bytes")
        return ratio(size, 1e9 * run["read_gb_per_second"])
    measured = name if side in OWN_SIDES else ROWS[name].like or name
    return float(run["jobs"].get(measured, {}).get(side, {}).get("warm", 0))


def speed(run: Figures, name: str, *sides: str, own: str = "vkmill") -> float:
    """Returns vkmill's speed as a ratio to that of the fastest of the sides, or 0 if missing."""
    times = filter(None, (seconds(run, name, side) for side in sides))
    return ratio(min(times, default=0), seconds(run, name, own))


def judge(run: Figures, name: str) -> str:
    if run["jobs"][name].get("vkmill", {}).get("failed"):
        return FAILED
    row = ROWS[name]
    return verdict(speed(run, name, row.baseline) or None, row.target, is_representative(run))


def baselines_of(run: Figures) -> tuple[list[str], str]:
    """Returns the baselines that ran, and sentences about them."""
    sides = [side for side in run["releases"] if side not in OWN_SIDES]
    releases = ", ".join(dict.fromkeys(run["releases"][side] for side in sides)) or "none"
    return sides, f"DuckDB and NumPy use all cores. The baselines that ran are: {releases}."


def report_examples(run: Figures, internal: bool) -> list[str]:
    baselines, sentences = baselines_of(run)
    rows = [
        {
            "job": ROWS[name].title,
            "from": language,
            "vkmill ms": figure(1e3 * seconds(run, name, own)),
            "its first run ms": figure(1e3 * sides[own].get("first", 0)),
            **{f"{SIDES[s]} ms": figure(1e3 * seconds(run, name, s)) for s in baselines},
            **{f"speed / {SIDES[s]}": speedup(speed(run, name, s, own=own)) for s in baselines},
        }
        for name, sides in run["jobs"].items()
        for own, language in zip(OWN_SIDES, ("Python", "C"), strict=True)
        if own in sides
    ]
    lead = (
        "Every answer ends in host memory. Edges, logits and queries start there, while columns "
        f"and embeddings are already loaded on each side. {sentences}"
    )
    return [table(rows, lead)]


def report(run: Figures, internal: bool) -> list[str]:
    baselines, sentences = baselines_of(run)
    times, speeds = [], []
    for name, sides in run["jobs"].items():
        job, own = ROWS[name], sides.get("vkmill", {})
        times.append(
            {
                "job": job.title,
                "vkmill µs": figure(1e6 * own.get("warm", 0)),
                "its first call µs": figure(1e6 * own.get("first", 0)),
                **{f"{SIDES[s]} µs": figure(1e6 * seconds(run, name, s)) for s in baselines},
            }
        )
        row = {
            "job": job.title,
            "GB/s": figure(ratio(own.get("bytes"), own.get("warm")) / 1e9),
            "speed / limit": figure(speed(run, name, LIMIT)),
            **{f"speed / {SIDES[side]}": speedup(speed(run, name, side)) for side in baselines},
        }
        if internal:
            baseline = SIDES.get(job.baseline, job.baseline)
            row["target"] = f"{job.target:g} x {baseline} {judge(run, name)}"
        speeds.append(row)
    lead = (
        "Times are by the client's clock, with the data already loaded on each side. A row has an "
        f"i32 key and an f64 value, and a filter keeps about half of the rows. {sentences}"
    )
    read = run["read_gb_per_second"]
    limit = (
        "GB/s counts each input once. The *limit* is the speed of PyTorch's sum of a large array"
    )
    limit += f", {figure(read)} GB/s." if read else ", which is missing."
    summary = tally([judge(run, name) for name in run["jobs"]]) if internal else ""
    return [table(times, lead), table(speeds, limit), summary]
