"""Judges a figure against its target. Each part has its own targets."""

from collections.abc import Sequence

MET, MISSED, FAILED, NOT_JUDGED = "met", "**MISSED**", "**FAILED**", "not judged"


def verdict(value: float | None, target: float, judged: bool, at_most: bool = False) -> str:
    """Judges a value, which is None if it is missing. A target is a minimum unless `at_most`."""
    if value is None or not judged:
        return NOT_JUDGED
    return MET if (value <= target if at_most else value >= target) else MISSED


def tally(verdicts: Sequence[str]) -> str:
    """Counts the verdicts in a sentence. A failure counts as a miss."""
    met, unjudged = verdicts.count(MET), verdicts.count(NOT_JUDGED)
    return f"Targets: {met} met, {len(verdicts) - met - unjudged} missed, {unjudged} not judged."
