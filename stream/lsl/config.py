"""liblsl's settings. It reads them once in a process, at its first use."""

import configparser
import contextlib
import io
import os
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Literal

import pylsl

from gazewire.stream.errors import GazewireError

Network = Literal["local", "lab"]

MOST_OPEN_FILES = 10_240  # all that macOS grants
RESERVED_SAMPLES = 16  # of an irregular stream; each comes to hold the longest text that it carried
_DEFAULTS = {
    # The usual range of 32 is too few for a room of viewers.
    "ports": {"MulticastPort": "16571", "BasePort": "16572", "PortRange": "256", "IPv6": "disable"},
    "lab": {"KnownPeers": "{127.0.0.1}"},
    "tuning": {
        "TimeProbeInterval": "0.005",
        "TimeProbeMaxRTT": "0.06",
        "InletBufferReserveMs": "200",
        "InletBufferReserveSamples": str(RESERVED_SAMPLES),
        "OutletBufferReserveSamples": str(RESERVED_SAMPLES),
    },
}
_REQUIRED = {
    "tuning": {"MulticastMinRTT": "0.01", "UnicastMinRTT": "0.2"},  # our searches are short
    "log": {"level": "-3"},  # we report lost connections ourselves
}
# A query to 127.0.0.1 reaches one outlet, and a search of the ports misses outlets that found no
# free one. On Linux, the all-hosts group on the loopback interface reaches every outlet at once.
_MACHINE = "{224.0.0.1}" if sys.platform == "linux" else "{127.0.0.1}"
_LOCAL = {
    "ports": {"IPv6": "disable"},
    "multicast": {
        "ResolveScope": "machine",
        "AddressesOverride": _MACHINE,
        "Interfaces": "{127.0.0.1}",
        "TTLOverride": "0",
    },
    "lab": {"KnownPeers": "{127.0.0.1}"},
}

_network: Network | None = None
_settings = configparser.ConfigParser()


def configure(network: Network = "local", *, is_first_use: bool = False) -> None:
    """Our defaults, then the user's own `lsl_api.cfg`, then whatever "local" requires.

    `is_first_use` vouches that this process has not used pylsl, which is otherwise checked.
    """
    global _network, _settings
    if _network not in (None, network):
        raise GazewireError(
            f'this program has used LSL with network = "{_network}", and liblsl cannot change to '
            f'"{network}"; use one setting, or another process'
        )
    if _network:
        return
    _allow_many_sockets()
    settings = _users_settings()
    confined_by_user = settings.get("multicast", "ResolveScope", fallback="") == "machine"
    settings.read_dict(_REQUIRED)
    if network == "local":
        settings.read_dict(_LOCAL)
    if network == "lab" or confined_by_user or is_first_use or not _can_be_checked():
        _hand_over(settings)
    elif not _takes_effect(settings):
        raise GazewireError(
            "this program has already used pylsl, which therefore searches the whole network. "
            "Before its first use, call gazewire.stream.lsl.config.configure(); or allow other "
            'machines with network = "lab"'
        )
    _network, _settings = network, settings


def is_local() -> bool:
    return _network == "local"


def discovery_port() -> int:
    return _settings.getint("ports", "MulticastPort")


def spared_ports() -> range:
    """Other programs take one of liblsl's usual 32 ports, or else one that only a search of every
    outlet reaches. Where there is no such search, we leave them the upper half.
    """
    if not is_local() or _MACHINE != "{127.0.0.1}":
        return range(0)
    first = _settings.getint("ports", "BasePort")
    return range(first + 16, first + 32)


def hears_multicast() -> bool:
    """Not if the user has tied outlets to one address."""
    return _network is not None and not _settings.has_option("multicast", "ListenAddress")


def _allow_many_sockets() -> None:
    """Each stream takes about ten, and macOS allows a process 256 unless it asks for more."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = MOST_OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, MOST_OPEN_FILES)
        if 0 <= soft < wanted:
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def _hand_over(settings: configparser.ConfigParser) -> None:
    text = io.StringIO()
    settings.write(text)
    pylsl.set_config_content(text.getvalue())


def _can_be_checked() -> bool:
    """Not with a full disk, nor where liblsl would misspell the path, as on Windows."""
    with contextlib.suppress(OSError):
        folder = tempfile.gettempdir()
        return (folder.isascii() or sys.platform != "win32") and shutil.disk_usage(folder).free > 0
    return False


def _takes_effect(settings: configparser.ConfigParser) -> bool:
    """liblsl silently ignores settings that come late. The one sign that it has read them, short
    of using the network, is that it makes the log file which they name.
    """
    with tempfile.TemporaryDirectory(prefix="gazewire-", ignore_cleanup_errors=True) as folder:
        log = Path(folder) / "liblsl.log"
        settings["log"]["file"] = str(log)
        _hand_over(settings)
        pylsl.protocol_version()
        return log.exists()


def _users_settings() -> configparser.ConfigParser:
    """Over our defaults, and tidied: at one line that it dislikes, liblsl drops all settings."""
    settings = configparser.ConfigParser(
        interpolation=None, strict=False, delimiters="=", inline_comment_prefixes=";"
    )
    settings.optionxform = str  # type: ignore[assignment,method-assign]
    settings.read_dict(_DEFAULTS)
    if own := _users_file():
        try:
            lines = map(str.strip, own.read_text("utf-8-sig", errors="replace").splitlines())
            settings.read_file(lines, str(own))
            settings.getint("ports", "MulticastPort")
            settings.getint("ports", "BasePort")
        except (configparser.Error, OSError, ValueError) as error:
            raise GazewireError(f"{own}: is not a liblsl settings file: {error}") from error
    for section in settings.values():
        for key in [key for key, value in section.items() if not value]:
            del section[key]
    return settings


def _users_file() -> Path | None:
    """The places where liblsl itself looks, in its order."""
    places = [os.environ.get("LSLAPICFG", ""), "lsl_api.cfg", "~/lsl_api/lsl_api.cfg"]
    paths = (Path(place).expanduser() for place in (*places, "/etc/lsl_api/lsl_api.cfg"))
    return next((path for path in paths if path.is_file()), None)
