"""Builds the nodes that a recording names. It may be a stranger's, with code beside it."""

import contextlib
import importlib.util
import sys
from pathlib import Path

from gazewire.session.assets import kept_beside
from gazewire.session.file import RECORDINGS, NodeSpec, load_session
from gazewire.stream.errors import GazewireError
from gazewire.stream.part import Part
from gazewire.stream.plan import Plan


def recorded_part(recording: Path, plan: Plan, name: str) -> Part:
    node, place, folder = plan.nodes[name], f"[nodes.{name}]", None
    module, is_users, _ = node.kind.partition(":")
    if is_users:
        if _is_own_study(session := Path(plan.path), recording.resolve(), node.kind):
            folder = session.parent
        if _may_be_a_program(module, folder):
            raise GazewireError(
                f"{place}: {module!r} is Python's own module or a program, so it is not imported; "
                "if it is yours, give its session file with --session"
            )
        if folder is None and not importlib.util.find_spec(module.partition(".")[0]):
            raise GazewireError(
                f"{place}: no module {module!r} is installed, and the session file that named it, "
                f"{plan.path}, has moved or changed. If you trust the module, put its folder in "
                "PYTHONPATH"
            )
    return NodeSpec(node.kind, node.settings, place, folder, kept_beside(recording)).build()


def _is_own_study(session: Path, recording: Path, kind: str) -> bool:
    """A session records its full and plain path. Any other could lead to wherever a download was
    unpacked, and a network path to a stranger's server.
    """
    if session.drive.startswith("\\\\") and session.drive != recording.drive:
        return False
    with contextlib.suppress(GazewireError, OSError, RuntimeError):
        return session.resolve() == session and (
            recording.parent == session.parent / RECORDINGS
            or any(spec.kind == kind for spec in load_session(session).nodes.values())
        )
    return False


def _may_be_a_program(module: str, folder: Path | None) -> bool:
    """Some of Python's own modules run when they are imported, as a package's `__main__` does."""
    names = module.split(".")
    own = (f"{names[0]}.py", f"{names[0]}/__init__.py")
    is_shadowed = folder is not None and any((folder / file).is_file() for file in own)
    return "__main__" in names or (names[0] in sys.stdlib_module_names and not is_shadowed)
