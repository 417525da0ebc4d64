"""A client of the lane, written from docs/user/lane.md. A test can corrupt each of its steps."""

import contextlib
import ctypes
import fcntl
import mmap
import os
import socket
import struct

import msgpack
from wire import PATIENCE_SECONDS, Connection, unpack_reply

MEMORY_BYTES = 69632
RING_BYTES = 32768
REQUESTS, REPLIES = 4096, 36864
PAGE_BYTES = 4096
WANTS_DATA, WANTS_ROOM = 1, 2
TAKES_DESCRIPTOR = 1
HEADER = struct.Struct("=II")
GREETING = msgpack.packb({"lane": 1})
MEMFD_NAME = "lane-test"

ATOMIC = ctypes.CDLL("libatomic.so.1")
SEQ_CST = 5


class Word:
    """A word of shared memory. Its accesses are sequentially consistent, which is the fence."""

    def __init__(self, address, kind):
        self.address, self.kind = ctypes.c_void_p(address), kind
        self._load = ATOMIC[f"__atomic_load_{ctypes.sizeof(kind)}"]
        self._swap = ATOMIC[f"__atomic_exchange_{ctypes.sizeof(kind)}"]
        self._load.restype = self._swap.restype = kind

    def load(self):
        return self._load(self.address, SEQ_CST)

    def swap(self, value):
        return self._swap(self.address, self.kind(value), SEQ_CST)


def memfd(size, seals=fcntl.F_SEAL_SHRINK, flags=0):
    """Returns an open memfd, which the caller closes."""
    fd = os.memfd_create(MEMFD_NAME, os.MFD_ALLOW_SEALING | os.MFD_CLOEXEC | flags)
    os.ftruncate(fd, size)
    fcntl.fcntl(fd, fcntl.F_ADD_SEALS, seals)
    return open(fd, "r+b", buffering=0)


def file_size(size):
    return max(-(-size // PAGE_BYTES), 1) * PAGE_BYTES


def frame(data, flags=0):
    return HEADER.pack(len(data), flags) + data


class Lane(Connection):
    def __init__(self, directory, greet=True):
        super().__init__()
        self.file = memfd(MEMORY_BYTES)
        self.memory = mmap.mmap(self.file.fileno(), MEMORY_BYTES)
        base = ctypes.addressof(ctypes.c_char.from_buffer(self.memory))
        u64, u32 = ctypes.c_uint64, ctypes.c_uint32
        self.written, self.read = Word(base, u64), Word(base + 128, u64)
        self.daemon_written, self.daemon_read = Word(base + 384, u64), Word(base + 512, u64)
        self.wants, self.daemon_wants = Word(base + 256, u32), Word(base + 640, u32)
        self.doorbells_sent = self.doorbells_heard = 0
        self.unparsed = bytearray()
        self.replies = []  # the id and bytes of each reply not yet taken, oldest first
        self.awaited = []  # ids for which send() has handed out a function
        self.socket = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self.socket.connect(f"{directory}/lane.sock")
        self.socket.settimeout(PATIENCE_SECONDS)
        if greet:
            reply = self.greet(GREETING, self.file)
            assert reply["status"] == "ok", reply

    def close(self):
        self.socket.close()
        self.file.close()

    def packet(self, data, *files):
        socket.send_fds(self.socket, [data], [file.fileno() for file in files])

    def greet(self, data, *files):
        """Sends a greeting and returns the answer. A full daemon answers without reading it."""
        with contextlib.suppress(ConnectionError):
            self.packet(data, *files)
        try:
            packet = self.socket.recv(PAGE_BYTES)
        except ConnectionResetError:
            packet = self.socket.recv(PAGE_BYTES)
        if not packet:
            raise ConnectionResetError("the daemon hung up")
        reply = msgpack.unpackb(packet)
        assert (reply["version"], reply["id"]) == (1, 0)
        return reply

    def ring(self, *files):
        """Rings the daemon's doorbell, and sends the files with it."""
        self.doorbells_sent += 1
        self.packet(b"\0", *files)

    def await_doorbell(self):
        packet = self.socket.recv(PAGE_BYTES)
        if not packet:
            raise ConnectionResetError("the daemon hung up")
        assert len(packet) == 1
        self.doorbells_heard += 1

    def await_hangup(self):
        try:
            while True:
                self.await_doorbell()
        except ConnectionResetError:
            pass

    def wake(self, what):
        """Rings if the daemon sleeps for `what`. A hangup is left for the next wait to report."""
        if self.daemon_wants.load() & what and self.daemon_wants.swap(0):
            with contextlib.suppress(ConnectionError):
                self.ring()

    def free_bytes(self):
        return RING_BYTES - (self.written.load() - self.daemon_read.load())

    def readable(self):
        return self.daemon_written.load() - self.read.load()

    def sleep(self, what):
        """Sleeps for `what`. Once the daemon has cleared `wants`, its doorbell must be read."""
        self.wants.swap(what)
        ready = self.readable() or (what & WANTS_ROOM and self.free_bytes())
        if not ready or not self.wants.swap(0):
            try:
                self.await_doorbell()
            except ConnectionResetError:
                if not self.readable():
                    raise

    def write_some(self, data):
        """Writes as much as fits in the ring, and returns how many bytes that is."""
        count, size = self.written.load(), min(len(data), self.free_bytes())
        start = count % RING_BYTES
        first = min(size, RING_BYTES - start)
        self.memory[REQUESTS + start : REQUESTS + start + first] = data[:first]
        self.memory[REQUESTS : REQUESTS + size - first] = data[first:size]
        self.written.swap(count + size)
        if size:
            self.wake(WANTS_DATA)
        return size

    def read_some(self):
        count, size = self.read.load(), self.readable()
        assert 0 <= size <= RING_BYTES
        start = count % RING_BYTES
        first = min(size, RING_BYTES - start)
        self.unparsed += self.memory[REPLIES + start : REPLIES + start + first]
        self.unparsed += self.memory[REPLIES : REPLIES + size - first]
        self.read.swap(count + size)
        if size:
            self.wake(WANTS_ROOM)
        while len(self.unparsed) >= HEADER.size:
            length, flags = HEADER.unpack_from(self.unparsed)
            assert flags == 0
            if len(self.unparsed) < HEADER.size + length:
                break
            data = bytes(self.unparsed[HEADER.size : HEADER.size + length])
            del self.unparsed[: HEADER.size + length]
            self.replies.append((unpack_reply(data)["id"], data))

    def write(self, data):
        rest = memoryview(data)
        while rest := rest[self.write_some(rest) :]:
            self.sleep(WANTS_DATA | WANTS_ROOM)
            self.read_some()

    def take(self, is_wanted=lambda id: True):
        """Waits for the first reply whose id is wanted, and returns its bytes."""
        while True:
            for index, (id, _) in enumerate(self.replies):
                if is_wanted(id):
                    return self.replies.pop(index)[1]
            self.sleep(WANTS_DATA)
            self.read_some()

    def exchange(self, data, flags=0):
        self.write(frame(data, flags))
        return unpack_reply(self.take(lambda id: id not in self.awaited))

    def send(self, data, id):
        def recv():
            self.awaited.remove(id)
            return self.take(lambda found: found == id)

        self.awaited.append(id)
        self.write(frame(data))
        return recv

    def framed(self, command, flags=0, **keys):
        return frame(msgpack.packb(self.message(command, **keys)), flags)

    def claim(self, size):
        """Sends a `share` of the next descriptor that waits, and returns the reply."""
        return self.exchange(msgpack.packb(self.message("share", size=size)), TAKES_DESCRIPTOR)

    def offer(self, file, size):
        self.ring(file)
        return self.claim(size)

    def share(self, size):
        """Returns a new shared buffer's handle and memory."""
        with memfd(file_size(size)) as file:
            reply = self.offer(file, size)
            assert reply["status"] == "ok", reply
            return reply["buffer"], mmap.mmap(file.fileno(), file_size(size))
