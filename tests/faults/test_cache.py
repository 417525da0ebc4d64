"""Tests that a cache directory which is full or read-only costs only a warning."""

import subprocess

import pytest
from connected import Neighbour
from wire import eventually

# This script mounts a full tmpfs at $1 with the options $2, in the daemon's own namespace.
MOUNT = 'mount -t tmpfs -o "$2" none "$1" && { cat /dev/zero >"$1/filler"; shift 2; exec "$@"; }'
PRIVATE = ["unshare", "--map-root-user", "--mount"]


@pytest.mark.parametrize(
    ("options", "cause"), [("size=4k", "No space left"), ("ro", "Read-only file system")]
)
def test_a_cache_that_takes_nothing(start_daemon, short_path, options, cause):
    if subprocess.run([*PRIVATE, "mount", "-t", "tmpfs", "none", short_path]).returncode:
        pytest.skip("this user cannot have a mount namespace")
    launcher = [*PRIVATE, "sh", "-c", MOUNT, "sh", short_path, options]
    daemon = start_daemon("--cache-dir", short_path, launcher=launcher)
    with Neighbour(daemon.dir) as neighbour:
        neighbour.assert_served()
        eventually(lambda: "cache is not saved" in daemon.log())
        neighbour.assert_served()
    assert cause in daemon.log().partition("cache is not saved")[2]
    inside = f"/proc/{daemon.process.pid}/root{short_path}"
    assert "pipelines" not in subprocess.check_output(["ls", inside], text=True)
