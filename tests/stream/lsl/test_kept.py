import numpy as np

from gazewire.stream.events import Notice, end_time
from gazewire.stream.lsl import kept
from gazewire.stream.rows import GAZE, Rows, gaze_rows
from gazewire.stream.sequencer import Sequencer
from gazewire.stream.wire import Numbering


def test_single_rows_are_joined_before_any_is_let_go(monkeypatch):
    monkeypatch.setattr(kept, "MOST_ROWS", 20_000)
    store, numbering, rng = kept.Kept(), Numbering(GAZE), np.random.default_rng(0)

    def send(times):
        for time in times:
            items = [gaze_rows(str(rng.integers(2)), [time], time, 0)]
            items += [Notice(time=time, viewer="0", text="")] * (time % 100 == 0)
            numbering.apply(items)
            store.add(items)

    send(range(8000))  # which cost 72,000 as they come
    sequencer = Sequencer(GAZE)
    for item in (item for items in store for item in items):
        sequencer.offer(item)
    assert sequencer.counts == numbering.counts and not sequencer.holes()
    times = np.concatenate([item.time for item in sequencer.take() if isinstance(item, Rows)])
    assert sorted(times) == list(range(8000))

    send(range(8000, 30_000))
    times = sorted(t for items in store for i in items if isinstance(i, Rows) for t in i.time)
    assert 8000 < len(times) < 20_000 and times == list(range(30_000 - len(times), 30_000))
    store.forget(all_have=lambda item: end_time(item) <= 29_990)
    assert len(list(store)) == 9
