"""The desk's former place."""

from gazewire.live.calibrate import desk
from gazewire.session import Session
from gazewire.stream.world import Source


def Desk(source: Source, session: Session, node: str) -> Source:
    return desk.Desk(source=source, session_file=session.path)
