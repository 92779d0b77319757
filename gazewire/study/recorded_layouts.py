"""The layouts that a recording's session named, which no page event carries."""

from pathlib import Path

from gazewire.nodes.attention.layout import Layout
from gazewire.nodes.attention.node import Attention
from gazewire.replay.recording import Recording, is_recording
from gazewire.session.recorded import recorded_part


def recorded_layouts(path: Path) -> tuple[Layout | None, dict[str, Layout]]:
    """The `layout` and `layouts` of its first attention node; none for any other file."""
    if path.is_file() and is_recording(path):
        plan = Recording(path).plan
        for name in (name for name, node in plan.nodes.items() if node.kind == "attention"):
            node = recorded_part(path, plan, name)
            assert isinstance(node, Attention)
            return node.layout, node.layouts
    return None, {}
