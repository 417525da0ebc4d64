"""Tests that no kernel reads beside its arrays. Lavapipe runs even loads that nothing needs."""

import pytest
from lane import Lane
from wire import encode, resident, tensor, values_of

LENGTH = 1024  # This many u32 fill the one page of a shared buffer


@pytest.mark.parametrize("length", [4, LENGTH])
@pytest.mark.parametrize("at_the_end", [False, True])
def test_arrays_at_the_edges_of_a_mapping(start_faulty, faults, length, at_the_end):
    faults.guarded = 1
    with Lane(start_faulty().dir) as client:
        buffer, memory = client.share(4 * LENGTH)
        memory[:] = encode([1] * LENGTH)
        x = resident(buffer, length, offset=4 * (LENGTH - length) * at_the_end)
        cut = {"x": x, "segments": tensor([0, 2, length])}

        def run(operation, inputs, output="out"):
            steps = [{"operation": operation, "inputs": inputs}]
            return values_of(client.call("run", steps=steps)["steps"][0]["outputs"][output])

        assert run("scan", cut) == [1, 2, *range(1, length - 1)]
        assert run("reduce", cut) == [2, length - 2]
        assert run("sort", cut, "keys") == [1] * length
        assert run("runs", {"x": x}) == [0, length]
        assert run("compact", {"x": x, "mask": x}) == [1] * length
        assert run("searchsorted", {"x": x, "queries": tensor([2, 0])}) == [length, 0]
