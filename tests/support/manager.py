"""A stand-in for systemd's end of sd_notify(3)."""

import socket
import time

from wire import PATIENCE_SECONDS


class Manager:
    def __init__(self, path):
        self.socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self.socket.bind(str(path))
        self.env = {"NOTIFY_SOCKET": str(path)}

    def listen(self, seconds, until=None):
        """Returns the assignments that come within this time, stopping early at `until`."""
        heard, deadline = [], time.monotonic() + seconds
        while until not in heard:
            self.socket.settimeout(max(deadline - time.monotonic(), 1e-3))
            try:
                heard += self.socket.recv(4096).decode().splitlines()
            except TimeoutError:
                break
        return heard

    def drain(self):
        return self.listen(0)

    def expect(self, assignment):
        heard = self.listen(PATIENCE_SECONDS, assignment)
        assert assignment in heard
        return heard
