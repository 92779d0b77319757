"""The plain strings by which an experiment program runs trials."""

import math
from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import unquote

from gazewire.stream.errors import GazewireError

MOST_MARKER_BYTES = 8 * 2**20  # a `page` of 100,000 words
# Each verb, and how many numbers follow it; None where text does.
VERBS: dict[str, int | None] = {
    "participant": None,
    "start": None,
    "page": None,
    "note": None,
    "pause": 0,
    "resume": 0,
    "stop": 0,
    "abort": 0,
    "frame": 1,
    "accuracy": 1,
    "scroll": 2,
    "place": 4,
}


class Marker(NamedTuple):
    verb: str
    text: str = ""
    numbers: tuple[float, ...] = ()
    viewer: str = ""  # from a leading `@VIEWER`


def parse_marker(raw: str, names: Mapping[str, str] | None = None) -> Marker | None:
    """None if it is not one of ours; GazewireError if it is, but is malformed.

    `names` maps a lab's own markers to ours. A key that matches only the first word keeps the rest.
    """
    if len(raw) > MOST_MARKER_BYTES:
        raise GazewireError(f"the marker {raw[:40]!r}... is over the limit of 8 MiB")
    text, viewer = raw.strip(), ""
    if text.startswith("@"):
        address, text = _first_word(text)
        viewer = unquote(address[1:])
    word, rest = _first_word(text)
    if names and text in names:
        word, rest = _first_word(names[text])
    elif names and word in names:
        word, rest = _first_word(f"{names[word]} {rest}")
    verb = word.lower()
    if verb not in VERBS:
        return None
    count = VERBS[verb]
    if not count:
        if not rest and verb in ("participant", "page"):
            raise GazewireError(f"the marker {raw!r} needs a name after it")
        return Marker(verb, rest, (), viewer)
    try:
        numbers = tuple(map(float, rest.split()))
    except ValueError:
        numbers = ()
    if len(numbers) != count or not all(math.isfinite(n) and abs(n) < 1e9 for n in numbers):
        raise GazewireError(f"the marker {raw[:80]!r} needs {count} number(s) after {verb!r}")
    return Marker(verb, rest, numbers, viewer)


def _first_word(text: str) -> tuple[str, str]:
    word, rest = [*text.split(maxsplit=1), "", ""][:2]
    return word, rest.strip()
