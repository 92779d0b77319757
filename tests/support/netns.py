"""Machines made of Linux network namespaces, wired to one another and to nothing else."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import uuid
from pathlib import Path

from support import need
from support.live import Live

PROGRAMS = Path(__file__).with_name("lsl_programs.py")
UNPRIVILEGED = ("setpriv", "--bounding-set=-all", "--inh-caps=-all")


def _ip(*words):
    return subprocess.run(["ip", *words], check=True, capture_output=True, text=True).stdout


class Machine:
    """Its programs have liblsl's default settings, and a clock `clock_s` ahead of the real one."""

    def __init__(self, stack, folder, address, clock_s=0):
        self.name, self.address = f"gw{uuid.uuid4().hex[:10]}", address
        self.folder, self._stack = folder, stack
        folder.mkdir(exist_ok=True)
        _ip("netns", "add", self.name)
        stack.callback(_ip, "netns", "delete", self.name)
        self.prefix = ["ip", "netns", "exec", self.name]
        if clock_s:
            self.prefix += ["unshare", "--time", "--monotonic", str(clock_s)]
        environment = {key: value for key, value in os.environ.items() if key != "LSLAPICFG"}
        self.options = {"cwd": folder, "env": environment | {"HOME": str(folder)}}
        self.ip("link", "set", "lo", "up")

    def ip(self, *words):
        return _ip("-n", self.name, *words)

    def hide(self, folder):
        """Its later programs cannot see this folder, as they would not another machine's disk."""
        self.prefix += ["sh", "-ec", 'mount -t tmpfs none "$0"; exec "$@"', str(folder)]

    def start(self, *command):
        process = subprocess.Popen(
            [*self.prefix, *map(str, command)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            **self.options,
        )
        self._stack.enter_context(process)
        self._stack.callback(process.kill)
        return process

    def program(self, name, *args):
        """Starts a function of lsl_programs.py."""
        return self.start(sys.executable, PROGRAMS, name, json.dumps(args))

    def ask(self, name, *args):
        return json.loads(self.program(name, *args).communicate(timeout=90)[0])

    def gazewire(self, *args, wait=False):
        """With no privileges, as users run it."""
        prefix = [*self.prefix, *UNPRIVILEGED]
        return self._stack.enter_context(Live(*args, wait=wait, prefix=prefix, **self.options))

    def sends_to(self, other):
        """Whether a TCP connection still has data waiting for the other machine."""
        lines = _ip("netns", "exec", self.name, "ss", "-Hnt", "dst", other.address).splitlines()
        return any(int(line.split()[2]) for line in lines)

    def ports(self):
        """The TCP and the UDP ports that are open to the network."""
        found = []
        for protocol in ("-t", "-u"):
            lines = _ip("netns", "exec", self.name, "ss", "-Hnl", protocol).splitlines()
            found.append(sorted({int(line.split()[3].rpartition(":")[2]) for line in lines}))
        return found


class Lab(contextlib.ExitStack):
    """A switch, which is also every machine's default route."""

    def __init__(self, folder):
        is_root = sys.platform == "linux" and os.geteuid() == 0
        need(is_root and shutil.which("ip") and shutil.which("ss"), "root on Linux, with iproute2")
        super().__init__()
        self._folder, self._count = folder, 1

    def __enter__(self):
        with contextlib.ExitStack() as undo:
            undo.push(self)
            self._switch = Machine(self, self._folder / "switch", "10.77.0.1")
            self._switch.ip("link", "add", "bridge", "type", "bridge", "mcast_snooping", "0")
            self._bring_up(self._switch, "bridge")
            undo.pop_all()
        return self

    def machine(self, clock_s=0, wired=True):
        self._count += 1
        machine = Machine(self, self._folder / f"m{self._count}", f"10.77.0.{self._count}", clock_s)
        if wired:
            self.plug_in(machine)
        return machine

    def plug_in(self, machine):
        peer = ("peer", "name", "eth0", "netns", machine.name)
        self._switch.ip("link", "add", "name", machine.name, "type", "veth", *peer)
        self._switch.ip("link", "set", machine.name, "master", "bridge", "up")
        self._bring_up(machine, "eth0")
        machine.ip("route", "add", "default", "via", self._switch.address)

    def cable(self, machine, state):
        self._switch.ip("link", "set", machine.name, state)

    def packets_from(self, machine):
        """Of every kind, counted at the switch."""
        (link,) = json.loads(self._switch.ip("-s", "-j", "link", "show", machine.name))
        return link["stats64"]["rx"]["packets"]

    def _bring_up(self, machine, device):
        # Or the kernel's own IPv6 greetings would be counted.
        machine.ip("link", "set", device, "addrgenmode", "none")
        machine.ip("address", "add", f"{machine.address}/24", "dev", device)
        machine.ip("link", "set", device, "up")
