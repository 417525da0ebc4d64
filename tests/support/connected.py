"""Fixtures for the tests that speak to a daemon without libvkmill."""

import pytest
from lane import Lane
from observe import await_holdings, baseline
from wire import Client, decode, encode, resident, step


@pytest.fixture(params=["lane", "nng"])
def connect(request):
    """connect(daemon) gives a client; the test runs once for each transport."""
    return lambda daemon: Lane(daemon.dir) if request.param == "lane" else Client(daemon.url)


class Neighbour(Lane):
    """A well-behaved client, which has data of its own in a shared buffer."""

    def __init__(self, directory):
        super().__init__(directory)
        self.buffer, self.bytes = self.share(24)
        self.bytes[:12] = encode([7, 8, 9])

    def assert_served(self):
        self.bytes[12:24] = bytes(12)
        self.run(step("scan", resident(self.buffer, 3), {"buffer": self.buffer, "offset": 12}))
        assert decode(self.bytes[:24]) == [7, 8, 9, 7, 15, 24]


@pytest.fixture(scope="module")
def settled(daemon):
    """The neighbour, and what the daemon holds while it has no other client."""
    with Neighbour(daemon.dir) as connected:
        connected.assert_served()
        yield connected, baseline(connected)


@pytest.fixture
def neighbour(settled):
    """A Neighbour. After the test it must be served, and all else must have been released."""
    connected, before = settled
    yield connected
    connected.assert_served()
    await_holdings(connected, before)


@pytest.fixture
def lane(daemon, neighbour):
    with Lane(daemon.dir) as connected:
        yield connected
