"""What the system's firewall must do. On Linux, gazewire itself shuts other machines out."""

import subprocess
import sys
from typing import Literal

import psutil

from gazewire.stream.lsl.config import Network

RULES = {"local": "gazewire: keep LSL local", "lab": "gazewire: LSL in the lab"}
AS_ADMINISTRATOR = "In a Command Prompt opened as administrator, run:"

Advice = tuple[Literal["ok", "warning", "problem"], str]


def firewall_advice(network: Network) -> Advice | None:
    system = str(sys.platform)
    if system == "linux":
        return None
    program = psutil.Process().exe()  # a venv's python.exe only starts the real one
    if system == "win32":
        return _for_windows(network, program)
    if network == "lab":
        return None
    return "warning", (
        "other machines can read your streams, unless the system's firewall blocks incoming "
        f"connections to {program}"
    )


def _for_windows(network: Network, program: str) -> Advice:
    if network == "lab" and _has_rule("local", program):
        return "problem", f"keeps other machines out. {_command('delete', 'local', program)}"
    if _has_rule(network, program):
        return "ok", f"has the rule {RULES[network]!r} for {program}"
    risk, action = {
        "local": ("may be able to read your streams", "block"),
        "lab": ("may be kept from your streams", "allow remoteip=localsubnet"),
    }[network]
    return "warning", f"other machines {risk}. {_command('add', network, program)} action={action}"


def _command(verb: str, network: Network, program: str) -> str:
    rule = f'rule name="{RULES[network]}" dir=in program="{program}"'
    return f"{AS_ADMINISTRATOR} netsh advfirewall firewall {verb} {rule}"


def _has_rule(network: Network, program: str) -> bool:
    """A rule of this name may be for another Python, and then does nothing for this one."""
    command = ["netsh", "advfirewall", "firewall", "show", "rule", f"name={RULES[network]}"]
    shown = subprocess.run([*command, "verbose"], capture_output=True, check=False).stdout
    # The listing is in the user's language and code page, so only the path's ASCII is compared.
    return (
        program.encode("ascii", "ignore").lower()
        in shown.decode("ascii", "ignore").encode().lower()
    )
