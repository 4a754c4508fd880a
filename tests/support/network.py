"""Hosts made of network namespaces, on a network of their own that leads nowhere else.

The packets pass through this process, which delays or drops them, as not every kernel has netem.
"""

import fcntl
import os
import select
import socket
import struct
import subprocess
import time
import uuid
from collections import Counter, deque
from contextlib import ExitStack, suppress
from pathlib import Path
from threading import Event, Thread

from tests.support.processes import BIN, ROOT, running, until

_TUNSETIFF, _IFF_TUN, _IFF_NO_PI = 0x400454CA, 0x0001, 0x1000  # from linux/if_tun.h
_MTU = 60_000  # few packets, since Python forwards each


class Network(ExitStack):
    """`delay` is the time that a packet takes one way. Each host has its own files at `home`."""

    def __init__(self, home, names):
        super().__init__()
        self.delay = 0.0
        self.hosts = {name: Host(f"10.77.0.{n}", home) for n, name in enumerate(names, 1)}

    def __enter__(self):
        with ExitStack() as stack:
            for host in self.hosts.values():
                stack.enter_context(host).boot()
            stopped = Event()
            (thread := Thread(target=self._forward, args=[stopped])).start()
            stack.callback(thread.join)
            stack.callback(stopped.set)
            self.push(stack.pop_all())
        return self

    def _forward(self, stopped):
        by_device = {host.device: host for host in self.hosts.values()}
        by_address = {socket.inet_aton(host.address): host for host in self.hosts.values()}
        under_way = deque()
        while not stopped.is_set():
            pause = max(under_way[0][0] - time.monotonic(), 0) if under_way else 0.1
            for device in select.select(by_device, [], [], pause)[0]:
                packet, source = os.read(device, _MTU), by_device[device]
                target = by_address.get(packet[16:20])
                if target and not (source.is_cut_off or target.is_cut_off):
                    source.sent[target] += len(packet)
                    under_way.append((time.monotonic() + self.delay, target, packet))
            while under_way and under_way[0][0] <= time.monotonic():
                _, target, packet = under_way.popleft()
                with suppress(OSError):
                    os.write(target.device, packet)


class Host(ExitStack):
    def __init__(self, address, home):
        super().__init__()
        self.address, self._home = address, home
        self.is_cut_off = False
        self.sent = Counter()  # bytes, by the host that they went to
        self.variables = {"HOME": home, "TMPDIR": home, "PYTHONPATH": ROOT}
        self.variables["PATH"] = f"{BIN}:{os.environ['PATH']}"

    def boot(self):
        holder = self.enter_context(running("unshare", "--net", "--mount", "sleep", "infinity"))
        until(lambda: holder.name() == "sleep")
        self._pid, link = holder.pid, f"al{uuid.uuid4().hex[:8]}"
        self.device = os.open("/dev/net/tun", os.O_RDWR)
        self.callback(os.close, self.device)
        request = struct.pack("16sH22x", link.encode(), _IFF_TUN | _IFF_NO_PI)
        fcntl.ioctl(self.device, _TUNSETIFF, request)
        subprocess.run(["ip", "link", "set", link, "netns", str(self._pid)], check=True)
        self.run("mount", "-t", "tmpfs", "none", self._home)
        self.run("ip", "address", "add", f"{self.address}/24", "dev", link)
        self.run("ip", "link", "set", link, "up", "mtu", _MTU, "txqueuelen", 10_000)
        self.run("ip", "link", "set", "lo", "up")

    @property
    def home(self):
        """The host's home folder, as seen from outside."""
        return Path(f"/proc/{self._pid}/root{self._home}")

    def start(self, *command, output=subprocess.PIPE, **variables):
        """A context in which a command runs in the home folder, with only the host's variables."""
        enter = ["nsenter", f"--target={self._pid}", "--net", "--mount"]
        settings = (f"{name}={value}" for name, value in (self.variables | variables).items())
        return running(*enter, "env", "-i", "-C", self._home, *settings, *command, output=output)

    def run(self, *command):
        with self.start(*command) as process:
            return printed(process)


def printed(process):
    """What a command prints, once it has succeeded."""
    output = process.communicate(timeout=300)[0]
    assert process.returncode == 0, output
    return output
