"""`network = "local"`, on a machine that is plugged into a network and has no liblsl settings."""

import sys

import pytest

from support import wait_for
from support.live import recorded, write_session
from support.netns import UNPRIVILEGED, Lab

ROOM = '[nodes.room]\nkind = "lsl"\nstream = "seat-*"\n'
SEATS = [f"seat-{number:02}" for number in range(40)]
OWN_SETTINGS = """; as a lab might have them
[ports]
IPv6 = allow
    MulticastPort = 16570
[multicast]
ResolveScope = site  ; the whole building
ListenAddress =
[lab]
KnownPeers = {10.77.0.1}
"""


@pytest.fixture
def lab(tmp_path):
    with Lab(tmp_path) as made:
        yield made


def gaze_file(machine):
    path = machine.folder / "p01.csv"
    rows = "".join(f"{n / 50},{300 + n % 100},400\n" for n in range(6000))
    path.write_text(f"time,x,y\n{rows}", encoding="utf-8")
    return path


def is_shut(machine, other):
    tcp, udp = machine.ports()
    assert tcp and udp
    return other.ask("knock", machine.address, tcp, udp) == [[], 0] and not other.ask("find")


def test_no_packet_leaves_and_nobody_gets_in(lab):
    here, other = lab.machine(), lab.machine()
    session = write_session(here.folder, "s", ROOM)
    playing = here.gazewire("play", gaze_file(here), "--name", "seat-a")
    live = here.gazewire("run", session, wait=True)
    later = here.gazewire("play", gaze_file(here), "--name", "seat-b")
    live.says("reading 'seat-b'")
    listed = {"seat-a", "seat-b", "s/gaze/seat-a", "s/gaze/seat-b"}
    wait_for(lambda: listed <= {s["name"] for s in here.gazewire("streams").finish()["streams"]})
    assert lab.packets_from(here) == 0
    assert is_shut(here, other)

    here.ip("neighbour", "flush", "all")
    before = lab.packets_from(here)  # the kernel has answered ARP
    recording = live.stop()["recording"]
    playing.stop(), later.stop()
    here.gazewire("replay", recording, "--speed", "0.01")
    wait_for(
        lambda: any("gaze/" in s["name"] for s in here.gazewire("streams").finish()["streams"])
    )
    assert lab.packets_from(here) == before
    assert is_shut(here, other)


def test_the_same_session_is_open_with_lab(lab):
    here, other = lab.machine(), lab.machine()
    other.program("seats", ["seat-a"])
    here.gazewire("run", write_session(here.folder, "s", ROOM, 'network = "lab"'), wait=True)
    assert other.ask("read", {"s/gaze/": 1}) == ["s/gaze/seat-a"]
    taken, answers = other.ask("knock", here.address, *here.ports())
    assert taken and answers and lab.packets_from(here)


@pytest.mark.parametrize("wired", [True, False], ids=["on a network", "with loopback only"])
def test_programs_with_default_settings_meet_us_in_a_full_room(lab, wired):
    here = lab.machine(wired=wired)
    here.prefix += ["prlimit", "--nofile=256:"]  # as on macOS
    live = here.gazewire("run", write_session(here.folder, "s", ROOM), wait=True)
    del here.prefix[-2:]
    senders = here.program("seats", SEATS)
    assert senders.stdout.readline() == "heard\n"
    ours = [f"s/gaze/{seat}" for seat in SEATS]
    # In the instant between its making and its confinement, an outlet may give a network address.
    wait_for(lambda: {s["name"] for s in here.gazewire("streams").finish()["streams"]} >= {*ours})
    assert here.ask("read", {"s/gaze/": len(SEATS)}) == ours
    if not wired:  # it gets an address that it did not have when the outlets were made
        lab.plug_in(here)
        assert here.ask("read", {"s/gaze/": len(SEATS)}) == ours
    sent = int(senders.communicate("end\n")[0])
    streams = recorded(live.stop()["recording"])
    assert [len(streams[name]["x"]) for name in ours] == [sent] * len(SEATS)


def test_streams_open_while_clients_connect_to_the_earlier_ones(lab):
    """With TCP and UDP ports out of step, a new stream shares a number with an older one."""
    here = lab.machine()
    script = """
import socket, pylsl
from gazewire.stream.lsl import config, outlets
config.configure()
taken = socket.create_server(("", 16572))
own, make = [outlets.marker_outlet("first")], pylsl.StreamOutlet

def make_as_a_client_connects(*args, **options):
    own.append(inlet := pylsl.StreamInlet(pylsl.resolve_byprop("name", "first")[0]))
    inlet.open_stream(30)
    return make(*args, **options)

pylsl.StreamOutlet = make_as_a_client_connects
print(outlets.marker_outlet("second").get_info().name())
"""
    said = here.start(*UNPRIVILEGED, sys.executable, "-c", script).communicate(timeout=60)[0]
    assert said == "second\n"


def test_a_users_own_settings_do_not_open_it(lab):
    here, other = lab.machine(), lab.machine()
    (here.folder / "lsl_api.cfg").write_text(OWN_SETTINGS, encoding="utf-8")
    here.gazewire("play", gaze_file(here)).says("Sending")
    assert [stream["name"] for stream in here.gazewire("streams").finish()["streams"]] == ["p01"]
    assert lab.packets_from(here) == 0
    assert 16570 in here.ports()[1]
    assert is_shut(here, other)


def test_a_program_that_used_pylsl_first_is_told_what_to_do(lab):
    here = lab.machine()
    session = write_session(here.folder, "s", ROOM)
    script = f"""
import gazewire, pylsl
pylsl.StreamInfo("mine")
for call in (
    lambda: gazewire.play({str(gaze_file(here))!r}),
    lambda: gazewire.run({str(session)!r}, nodes=["room"]),
    gazewire.streams,
):
    try:
        call()
    except gazewire.GazewireError as error:
        print(error)
"""
    said = here.start(sys.executable, "-c", script).communicate(timeout=60)[0]
    assert said.count("has already used pylsl") == 3
    assert not list(here.folder.glob("recordings/*.xdf"))

    advised = "from gazewire.stream.lsl.config import configure; configure()\n"
    advised += "import gazewire, pylsl; info = pylsl.StreamInfo('mine', source_id='m')\n"
    advised += "mine = pylsl.StreamOutlet(info)\n"
    advised += "print(gazewire.streams()[0]['name'])\n"
    advised += "try: gazewire.streams(network='lab')\nexcept gazewire.GazewireError as e: print(e)"
    said = here.start(sys.executable, "-c", advised).communicate(timeout=60)[0]
    assert said.startswith("mine\n") and "cannot change" in said
    assert lab.packets_from(here) == 0


def test_off_linux_many_streams_leave_ports_for_other_programs(lab):
    here = lab.machine()
    script = """
import subprocess, sys
from gazewire.stream.lsl import config, inlets, outlets
config._MACHINE = config._LOCAL["multicast"]["AddressesOverride"] = "{127.0.0.1}"
outlets.relay_searches = lambda port: None
config.configure()
own = [outlets.marker_outlet(f"own-{n}") for n in range(40)]
theirs = "import pylsl; o = [pylsl.StreamOutlet(pylsl.StreamInfo(n)) for n in 'XYZ']; input('>')"
other = subprocess.Popen([sys.executable, "-c", theirs], stdin=-1, stdout=-1)
other.stdout.read(1)
print(*sorted({info.name() for _ in range(3) for info in inlets.find_streams("?", 0.5)}))
other.kill()
"""
    assert here.start(sys.executable, "-c", script).communicate(timeout=60)[0] == "X Y Z\n"
