"""The experimenter's commands: orders for the viewers who have a page, and markers for the rest."""

from gazewire.sinks.dashboard import messages
from gazewire.sinks.dashboard.board import Board
from gazewire.sinks.dashboard.booths import Booth, Booths
from gazewire.sinks.dashboard.outlets import Outlets
from gazewire.stream.errors import GazewireError

BACK_S = 5.0


class Desk:
    """Runs in the server's thread."""

    def __init__(self, board: Board, booths: Booths, outlets: Outlets) -> None:
        self._board, self._booths, self._outlets = board, booths, outlets

    def command(self, command: messages.Command) -> None:
        """A refusal is a GazewireError, with words for the experimenter."""
        verb, viewer, text = command.verb, command.viewer, command.text.strip()
        if self._board.context.playback is not None:
            raise GazewireError("A replay cannot be changed.")
        if verb in ("start", "participant", "note") and not text:
            raise GazewireError(f"Give the {'stimulus' if verb == 'start' else verb} first.")
        trial = self._board.trial(viewer)
        if verb == "participant" and trial.running and trial.start and not trial.start.automatic:
            raise GazewireError("Stop the trial first: a new participant would cut it short.")
        if verb in ("participant", "note"):
            self._outlets.mark(viewer, f"{verb} {text}", command.stamp)
        elif verb == "start":
            booths, others = self._audience(viewer)
            self._booths.present(booths, text, command.stamp)
            for address in others:
                self._outlets.mark(address, f"start {text}", command.stamp)
        else:
            self._steer(verb, viewer, command.stamp)

    def _steer(self, verb: str, viewer: str, stamp: float) -> None:
        booths, others = self._audience(viewer)
        for booth in booths:
            if booth.exhibit and verb not in ("stop", "abort"):
                booth.tell({"type": verb, "seconds": BACK_S})
                continue
            if self._booths.in_trial(booth):
                others.append(booth.viewer)
            if booth.exhibit:
                booth.clear()
        for address in others if verb != "back" else ():
            self._outlets.mark(address, verb, stamp)

    def _audience(self, viewer: str) -> tuple[list[Booth], list[str]]:
        """The pages that a command is for, and the addresses of those without one."""
        board, seated = self._board, self._booths.seated
        if "" in seated:
            if viewer and len(board.viewers) > 1:
                raise GazewireError("All viewers share one page, so choose all viewers.")
            return [seated[""]], []
        if viewer:
            return ([seated[viewer]], []) if viewer in seated else ([], [viewer])
        if not seated:
            return [], [""]
        booths = [b for v, b in seated.items() if b.exhibit or not (b.problem and v in board.mice)]
        return booths, [v for v in board.present() if v not in seated and v not in board.mice]
