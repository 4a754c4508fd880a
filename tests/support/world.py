"""Storage that fails in every way its contract allows, under writers that take seeded turns.

Each writer is a thread, and only one runs at a time. A turn ends at each call to the storage, so a
seed decides the whole history. The faults go in below `Disk` and `Bucket`: into the system calls,
and into obstore's methods.
"""

import errno
import itertools
import os
import random
import threading
import time
import uuid
from collections import Counter
from contextlib import nullcontext, suppress
from functools import partial
from types import SimpleNamespace

from obstore.exceptions import AlreadyExistsError, GenericError
from obstore.store import MemoryStore

from dask_al.storage import bucket, disk, heartbeat, s3_requests
from dask_al.store.ids import Ids

WRITE_FAULTS = ["before", "after", "late", "repeated", "repeated late", "conflict", "kill"]


class Killed(BaseException):
    """The writer's process has died, so each of its further calls to the storage raises this."""


class Writer:
    def __init__(self, skew):
        self.turn, self.skew, self.killed, self.outage = threading.Semaphore(0), skew, False, 0


class World:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.fault_rate = self.random.choice([0.01, 0.03, 0.1])
        self.switch_rate = self.random.choice([0.01, 0.05, 0.5])
        self.landing_rate = self.random.choice([0, 0.005, 0.05])
        self.faults = Counter()
        self._in_flight, self._writers, self._local = [], [], threading.local()

    @property
    def writer(self):
        return getattr(self._local, "writer", None)

    def run(self, programs):
        """Runs the programs side by side, and then lands every write that is still under way."""
        errors = []

        def work(writer, program):
            writer.turn.acquire()
            self._local.writer = writer
            try:
                program()
            except BaseException as error:
                errors.append(error)
            self._writers.remove(writer)
            if self._writers:
                self.random.choice(self._writers).turn.release()

        self._writers = [Writer(self.random.choice([0, 0, -90, 90, 4000])) for _ in programs]
        pairs = zip(self._writers, programs, strict=True)
        threads = [threading.Thread(target=work, args=pair, daemon=True) for pair in pairs]
        for thread in threads:
            thread.start()
        self._writers[0].turn.release()
        for thread in threads:
            thread.join(60)
            assert not thread.is_alive()
        while self._in_flight:
            self._land()
        if errors:
            raise errors[0]

    def call(self, request, error, faults=("before",), conflict=None):
        """Makes a request on behalf of the current writer, perhaps with one of the `faults`."""
        writer = self.writer
        if writer is None:
            return request()
        self._pass_time(writer)
        fault, rate = None, self.fault_rate
        if len(faults) == 1:
            rate /= 10  # of reads, there are many
        elif any(str(argument).endswith(".jsonl") for argument in request.args):
            rate = 0.3  # a commit is where most can go wrong
        if writer.outage:
            fault, writer.outage = "before", writer.outage - 1
        elif self.random.random() < rate:
            fault = self.random.choice(faults)
            writer.outage = self.random.choice([0, 0, 0, 1, 20]) if "repeated" not in fault else 0
            self.faults[fault] += 1
        if fault in ("after", "repeated"):
            self._unobserved(request)
        if fault in ("late", "repeated late", "conflict", "kill"):
            self._in_flight.append(request)
        if fault == "kill":
            writer.killed = True
            raise Killed
        if fault == "conflict" and conflict:
            raise conflict
        if fault in ("before", "after", "late", "conflict"):
            raise error
        return request()

    def _pass_time(self, writer):
        if writer.killed:
            raise Killed
        if self._in_flight and self.random.random() < self.landing_rate:
            self._land()
        if self.random.random() < self.switch_rate:
            self.random.choice(self._writers).turn.release()
            writer.turn.acquire()

    def _land(self):
        self._unobserved(self._in_flight.pop(self.random.randrange(len(self._in_flight))))

    def _unobserved(self, request):
        with suppress(Exception):
            request()

    def install(self, patch):
        """What both kinds of storage share: skewed clocks, and names that follow the seed."""
        names = random.Random(self.random.random())
        patch.setattr(uuid, "uuid4", lambda: uuid.UUID(int=names.getrandbits(128)))
        now = time.time()
        clock = SimpleNamespace(time=lambda: now + (self.writer.skew if self.writer else 0))
        patch.setattr(heartbeat, "time", clock)
        patch.setattr(heartbeat, "_BEAT_SECONDS", 1e6)
        # Python 3.11 holds one lock for all instances, which a waiting writer would keep.
        patch.setattr(Ids._stored, "lock", nullcontext(), raising=False)


def fail_disk(world, patch):
    """Like NFS. In half of the histories, locks do not reach the other writers."""

    def failing(real, faults, *arguments, **options):
        request = partial(real, *arguments, **options)
        if options.get("dir_fd") is not None:  # a descriptor would be stale by then
            faults = ["before", "after"]
        return world.call(request, OSError(errno.EIO, "Input/output error"), faults)

    for name in ("link", "rename", "replace", "unlink", "rmdir"):
        patch.setattr(os, name, partial(failing, getattr(os, name), WRITE_FAULTS))
    patch.setattr(os, "fsync", partial(failing, lambda _: None, ["before"]))
    for name in ("read", "read_range", "names", "names_after"):
        real = getattr(disk.Disk, name)
        patch.setattr(disk.Disk, name, lambda *given, real=real: failing(real, ["before"], *given))
    if world.random.random() < 0.5:
        patch.setattr(disk.Disk, "sole_writer", lambda _: nullcontext())


class FailingStore:
    """obstore's own store in memory, behind a bad network."""

    def __init__(self, world):
        self._world, self.memory = world, MemoryStore()

    def _call(self, name, faults, *arguments, conflict=None, **options):
        request = partial(getattr(self.memory, name), *arguments, **options)
        return self._world.call(request, GenericError("HTTP error: timed out"), faults, conflict)

    def put(self, key, data, mode, **_):
        # S3 answers 409 while another conditional write to the key is under way.
        conflict = None if mode == "overwrite" else AlreadyExistsError("409 Conflict")
        return self._call("put", WRITE_FAULTS, key, data, mode=mode, conflict=conflict)

    def copy(self, source, target):
        """S3 reads the source first, so a late copy can outlive it."""
        self.put(target, self.get(source).bytes(), "overwrite")

    def delete(self, keys):
        for key in keys:
            self._call("delete", WRITE_FAULTS, key)

    def __getattr__(self, name):
        return partial(self._call, name, ["before"])


def fail_s3(world, patch):
    store, ticks = FailingStore(world), itertools.count()
    patch.setattr(s3_requests, "connected", lambda *_: store)
    clock = SimpleNamespace(sleep=lambda _: None, monotonic=lambda: next(ticks))
    patch.setattr(s3_requests, "time", clock)
    patch.setenv("AWS_MAX_ATTEMPTS", world.random.choice("124"))
    patch.setattr(bucket, "_concurrently", map)
    patch.setattr(bucket, "_PROBED", set())
    return store.memory
