"""Keeps other machines from reaching our outlets, for which liblsl has no setting.

On Linux, each socket is tied to the loopback interface, where relay.py brings it local searches.
Elsewhere this is the system firewall's job; `gazewire doctor` says how.
"""

import contextlib
import ctypes
import os
import socket
import struct
import sys
from collections.abc import Collection, Iterator
from pathlib import Path

from gazewire.stream.errors import GazewireError

_SO_BINDTODEVICE, _SO_ATTACH_FILTER = 25, 26
_LOAD, _JUMP_IF_EQUAL, _RETURN = 0x20, 0x15, 0x06
_PACKET_TYPE, _DEVICE_TYPE = 0xFFFFF004, 0xFFFFF01C  # SKF_AD_PKTTYPE and SKF_AD_HATYPE
_OWN_MULTICAST, _LOOPBACK_DEVICE = 5, 772  # PACKET_LOOPBACK and ARPHRD_LOOPBACK
# Passes what this machine sent to itself. It asks which way a packet came, as addresses change.
_PROGRAM = (
    (_LOAD, 0, 0, _PACKET_TYPE),
    (_JUMP_IF_EQUAL, 2, 0, _OWN_MULTICAST),
    (_LOAD, 0, 0, _DEVICE_TYPE),
    (_JUMP_IF_EQUAL, 0, 1, _LOOPBACK_DEVICE),
    (_RETURN, 0, 0, 0xFFFFFFFF),
    (_RETURN, 0, 0, 0),
)


def open_sockets() -> set[str]:
    """This process's sockets, to tell later which are new."""
    return {identity for _, identity in _sockets()}


def shut_out_other_machines(ports: Collection[int], older: Collection[str]) -> None:
    """Confine the sockets on `ports`, but not `older` ones, which may be the calling program's own.

    Connections that they accept are confined too.
    """
    for descriptor, identity in _sockets():
        if identity in older:
            continue
        try:
            found = socket.socket(fileno=os.dup(descriptor))
        except OSError:
            if identity not in open_sockets():
                continue  # closed meanwhile
            raise
        with found:
            if (
                found.family in (socket.AF_INET, socket.AF_INET6)
                and found.getsockname()[1] in ports
            ):
                try:
                    _confine(found)
                except OSError as error:
                    raise GazewireError(
                        f"this system cannot keep other machines from the streams: {error.strerror}"
                        '. To go on with open streams, set network = "lab"'
                    ) from error


def _confine(found: socket.socket) -> None:
    """Before Linux 5.7 the first way needs privileges, and on recent kernels the second does."""
    try:
        found.setsockopt(socket.SOL_SOCKET, _SO_BINDTODEVICE, b"lo")
    except PermissionError:
        if found.getsockopt(socket.SOL_SOCKET, _SO_BINDTODEVICE, 16) == b"lo\0":
            return  # a confined outlet accepted it, and binding twice needs privileges
        code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *s) for s in _PROGRAM))
        option = struct.pack("HP", len(_PROGRAM), ctypes.addressof(code))
        found.setsockopt(socket.SOL_SOCKET, _SO_ATTACH_FILTER, option)


def _sockets() -> Iterator[tuple[int, str]]:
    for entry in Path("/proc/self/fd").iterdir() if sys.platform == "linux" else ():
        with contextlib.suppress(FileNotFoundError):
            if (identity := os.readlink(entry)).startswith("socket:"):  # noqa: PTH115
                yield int(entry.name), identity
