"""What one process owes to the nodes that take its items."""

from collections.abc import Iterator

from gazewire.live.group import Group
from gazewire.live.peers import Peers
from gazewire.stream.wire import ERA, Receipt, Status


class Consumers:
    """Those in other processes. The rest are handed their items directly."""

    def __init__(self, group: Group, peers: Peers) -> None:
        self._plan, self._publishers, self._peers = group.plan, group.publishers, peers
        self._wired = {
            name: [other for other in group.plan.consumers(name) if other not in group.parts]
            for name in group.parts
        }
        for name, publisher in self._publishers.items():
            publisher.keeps = bool(self._wired[name])

    def unheard(self) -> set[str]:
        """The consumers that are not listening."""
        return {consumer for consumer, _, receipt in self._all() if receipt is None}

    def earlier_era(self) -> int | None:
        """The latest era of which a consumer holds items, if this process has run before."""
        counts = [n for _, _, receipt in self._all() if receipt for n in receipt.counts.values()]
        return max(counts) // ERA if counts else None

    def delivered(self) -> bool:
        """Whether every consumer that is still there has had everything."""
        return all(
            status is None or status.ended or (receipt is not None and receipt.ended)
            for _, status, receipt in self._all()
        )

    def serve(self) -> None:
        """Send each what it lacks. Old items are let go only while all are well: a recorder with
        a full disk has them, but a node that crashed could not read them back.
        """
        for name, publisher in self._publishers.items():
            all_are_well, receipts = True, []
            for consumer, status, receipt in self._of(name):
                if status and receipt:
                    publisher.serve(consumer, status.run, receipt)
                    receipts.append(receipt)
                records = self._plan.nodes[consumer].kind == "recorder"
                all_are_well &= bool(status and receipt and not (records and status.fault))
            publisher.forget(receipts if all_are_well else None)

    def _all(self) -> Iterator[tuple[str, Status | None, Receipt | None]]:
        for name in self._wired:
            yield from self._of(name)

    def _of(self, name: str) -> Iterator[tuple[str, Status | None, Receipt | None]]:
        """Each consumer that is not given up, and its receipt if it hears this run of the node."""
        for consumer in self._wired[name]:
            if consumer not in self._peers.dead:
                status = self._peers.status(consumer)
                receipt = status.receipts.get(name) if status else None
                is_ours = receipt is not None and receipt.run == self._publishers[name].run
                yield consumer, status, receipt if is_ours else None
