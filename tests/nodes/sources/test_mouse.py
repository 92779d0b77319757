from gazewire.nodes.sources.lsl import LslSource
from gazewire.nodes.sources.mouse import MouseSource
from gazewire.stream.events import Notice


def test_only_trouble_with_the_pointers_stream_is_told(monkeypatch):
    routine = Notice(time=0.0, text="reading 'study/you/pointer'", level="info")
    trouble = Notice(time=0.0, text="'study/you/pointer' has restarted", level="warning")
    monkeypatch.setattr(LslSource, "read", lambda self, timeout_s: [routine, trouble])
    mouse = MouseSource()
    mouse._reader = LslSource(stream="study/you/pointer")
    assert mouse.read(0) == [trouble]
