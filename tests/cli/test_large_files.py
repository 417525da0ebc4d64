"""Tests the command on a file that is larger than the device's memory."""

import numpy as np


def test_the_bits_are_those_of_a_larger_device(vkmill, command_at, start_daemon):
    np.save("x.npy", np.random.default_rng(1).standard_normal((2 << 20) + 77, np.float32))
    small = start_daemon("--max-memory", "4M")
    expected = vkmill("reduce", "x.npy")
    for address in small.dir, small.url:
        assert command_at(address)("reduce", "x.npy") == expected
    assert "device's memory" in command_at(small.dir).refusal("scan", "x.npy", "-o", "@sums")
