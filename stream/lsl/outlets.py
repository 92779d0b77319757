"""Making LSL outlets. Every one of ours is made here, so that "local" holds for all."""

import contextlib
import re
import socket
from typing import Any

import pylsl

from gazewire.stream.description import Description, Tree, channel_tree, markers_description
from gazewire.stream.lsl.config import discovery_port, hears_multicast, is_local, spared_ports
from gazewire.stream.lsl.firewall import open_sockets, shut_out_other_machines
from gazewire.stream.lsl.relay import relay_searches
from gazewire.stream.rows import GAZE

BUFFER_HUNDREDS = 2000  # liblsl counts an irregular stream's buffer in hundreds of samples


def open_outlet(description: Description, source_id: str = "") -> pylsl.StreamOutlet:
    name, stream_type, count, channel_format, desc = description
    info = pylsl.StreamInfo(
        name, stream_type, count, pylsl.IRREGULAR_RATE, channel_format, source_id or name
    )
    _append(info.desc(), desc)
    older = open_sockets() if is_local() else ()
    with contextlib.ExitStack() as held:
        for port in spared_ports():
            with contextlib.suppress(OSError):
                held.enter_context(socket.socket(type=socket.SOCK_DGRAM)).bind(("127.0.0.1", port))
        outlet = pylsl.StreamOutlet(info, max_buffered=BUFFER_HUNDREDS)
    if is_local():
        ports = re.findall(r"<v[46](?:data|service)_port>(\d+)<", outlet.get_info().as_xml())
        shut_out_other_machines({discovery_port(), *map(int, ports)} - {0}, older)
    if hears_multicast():
        relay_searches(discovery_port())
    return outlet


def marker_outlet(name: str) -> pylsl.StreamOutlet:
    return open_outlet(markers_description(name))


def gaze_outlet(name: str, fixations: bool = False) -> pylsl.StreamOutlet:
    """Channels `x` and `y` in pixels, and `duration` for fixations."""
    labels = ("x", "y", "duration") if fixations else ("x", "y")
    desc = channel_tree(labels, GAZE.units, gaze=True)
    return open_outlet(Description(name, "Gaze", len(labels), "double64", desc))


def _append(element: Any, tree: Tree) -> None:
    for tag, content in tree:
        if isinstance(content, str):
            element.append_child_value(tag, content)
        else:
            _append(element.append_child(tag), content)
