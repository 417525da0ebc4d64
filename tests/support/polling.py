"""Helps tests to get jobs served by the polling kernel, which lavapipe has only if tuned."""

import time

from wire import PATIENCE_SECONDS, eventually

POLLING = ("--tune", "polling=1")


def polling(client):
    return client.status()["polling"]


def await_probe(client):
    eventually(lambda: polling(client)["state"] == "idle")


def await_rest(client):
    eventually(lambda: polling(client)["state"] != "running")


def repeat_until(client, job, calls=16, **counts):
    """Calls job(), `calls` times in a row, until each named count has grown by that much."""
    before, deadline = polling(client), time.monotonic() + PATIENCE_SECONDS
    while True:
        for _ in range(calls):
            job()
        now = polling(client)
        if all(now[name] >= before[name] + count for name, count in counts.items()):
            return
        assert time.monotonic() < deadline, f"the polling went only from {before} to {now}"
