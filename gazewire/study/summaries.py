"""Personal summaries of a stored reading, or of a text not yet read."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np

from gazewire.nodes.summary.blend import Summarizer
from gazewire.nodes.summary.document import Document
from gazewire.nodes.summary.node import Summary
from gazewire.nodes.summary.profile import Profile
from gazewire.nodes.summary.reliability import Reading
from gazewire.replay.results import Result
from gazewire.stream.errors import GazewireError
from gazewire.stream.rows import Floats
from gazewire.stream.stage import Stage

if TYPE_CHECKING:
    from gazewire.study.attention import LayoutLike

_WHOSE = ("viewer", "participant", "trial", "stimulus")


@dataclass(frozen=True)
class Summarized:
    """`summary` has `sentences`, `text`, `used_gaze`, `source`, `reason`, and whose it is."""

    summary: dict[str, Any]
    document: Document
    seconds: Floats | None = None  # measured on each word
    interest: Floats | None = None  # predicted for each word, if a profile made the choice

    @property
    def title(self) -> str:
        if "viewer" not in (summary := self.summary):
            return ""
        parts = (summary["participant"] or summary["viewer"], f"trial {summary['trial']}")
        return ", ".join(filter(None, (*parts, summary["page"])))


def summarize(
    file: str | PathLike[str], layout: "LayoutLike | None" = None, **options: Any
) -> list[Summarized]:
    """One summary for each page of each trial in `file`, as the live node would have ended.

    `options` are the settings of the `summary` node, such as `ratio`, `kappa` and `profile`, and
    the keywords of `attention`.
    """
    from gazewire.study.attention import attention

    node = summary_node(options)
    found = []
    for result in attention(file, layout, then=[node], **options):
        summaries, pages = result.get("summaries", []), list(pages_read(result, node.language))
        if len(summaries) < len(pages):
            raise GazewireError(f"{file}: trial {result['trial']} has a page that is too long")
        whose = {key: result[key] for key in _WHOSE}
        for summary, (document, reading) in zip(summaries, pages, strict=True):
            found.append(Summarized(whose | summary, document, reading.seconds))
    return found


def summarize_text(text: str, **settings: Any) -> Summarized:
    """A summary by the text alone or, given a `profile`, by that reader's interests as well."""
    node = summary_node(settings)
    if settings:
        raise TypeError(f"the summary node has no setting {', '.join(settings)}")
    summarizer = Summarizer(Document.of_text(text, node.language), node)
    choice = summarizer.summarize()
    interest = summarizer.interest if choice["source"] == "profile" else None
    return Summarized(dict(choice), summarizer.document, interest=interest)


def summary_node(options: dict[str, Any]) -> Summary:
    """Takes the node's settings out of `options`, and checks them. `profile` may be a path."""
    settings = {key: options.pop(key) for key in Summary.__struct_fields__ if key in options}
    profile = settings.pop("profile", None)
    given = {
        key: value.item() if isinstance(value, np.generic) else value
        for key, value in settings.items()
        if value is not None
    }
    try:
        node = msgspec.convert(given, Summary)
    except msgspec.ValidationError as error:
        raise GazewireError(f"bad setting for a summary: {error}") from error
    node.profile = profile if isinstance(profile, Profile | None) else _stored(Path(profile))
    node.check(Stage())
    return node


def _stored(profile: Path) -> Profile:
    if not profile.is_file():
        raise GazewireError(
            f"{profile}: there is no such profile; make it from a reader's gaze with "
            f'`gazewire profile add "{profile}" FILE --layout WORDS`'
        )
    return Profile.read(profile)


def pages_read(result: Result, language: str | None = None) -> Iterator[tuple[Document, Reading]]:
    """The text of each page in one of `attention`'s results, and the gaze on it."""
    on_text_s = sum(word["seconds"] for word in result["words"])
    for _, group in itertools.groupby(result["words"], key=lambda word: word["page"]):
        words = list(group)
        document = Document([w["word"] for w in words], [w["sentence"] for w in words], language)
        seconds = np.array([word["seconds"] for word in words])
        share = seconds.sum() / on_text_s if on_text_s else 1.0  # results give only the whole
        yield document, Reading(seconds, result["off_text_s"] * share, result["coverage"])
