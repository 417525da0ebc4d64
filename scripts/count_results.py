"""count_results.py FILE... counts the passed, failed and skipped tests in JUnit XML files."""

import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree


def outcome(case: ElementTree.Element) -> str:
    if case.find("failure") is not None or case.find("error") is not None:
        return "failed"
    skipped = case.find("skipped")
    if skipped is None:
        return "passed"
    # CTest also writes "skipped" for a test that it could not start, and counts it as failed.
    asked_for = case.get("status") != "notrun" or skipped.get("message", "").startswith("SKIP_")
    return "skipped" if asked_for else "failed"


def summary(counts: Counter[str]) -> str:
    return ", ".join(f"{counts[word]} {word}" for word in ("passed", "failed", "skipped"))


def main() -> None:
    total: Counter[str] = Counter()
    for path in map(Path, sys.argv[1:]):
        counts = Counter(map(outcome, ElementTree.parse(path).iter("testcase")))
        print(f"{path.stem}: {summary(counts)}")
        total += counts
    print(summary(total))


if __name__ == "__main__":
    main()
