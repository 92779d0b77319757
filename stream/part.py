"""What sources, nodes and sinks have in common."""

from pathlib import Path
from typing import Any, ClassVar, Self, dataclass_transform

import msgspec

from gazewire.stream.rows import Schema
from gazewire.stream.stage import Stage


class Asset:
    """A file that a setting names and that results depend on, such as a model or a layout.

    Declare a setting with a subclass as its type, and the session hands over the loaded object.
    The file is kept beside the recording, so a later change to it never changes a replay.
    """

    path: Path | None = None  # set by the session

    @classmethod
    def read(cls, path: Path) -> Self:
        raise NotImplementedError


class _KeywordsOnly(msgspec.StructMeta):
    """Lets a subclass list its settings in any order; msgspec does not inherit `kw_only`."""

    def __new__(
        cls, name: str, bases: tuple[type, ...], body: dict[str, Any], **options: Any
    ) -> "_KeywordsOnly":
        if "__init__" in body:
            raise TypeError(
                f"{name} cannot have an `__init__`: settings are annotated class attributes, and "
                "a node assigns its state in `begin` or `start`"
            )
        return super().__new__(cls, name, bases, body, **options, kw_only=True)


@dataclass_transform(kw_only_default=True, field_specifiers=(msgspec.field,))
class Part(
    msgspec.Struct, metaclass=_KeywordsOnly, dict=True, forbid_unknown_fields=True, eq=False
):
    """One `[nodes.NAME]` table. Annotated class attributes are its settings, checked by type.

    Other attributes are state. Declare none in the class body: assign them in a method.
    """

    def schema(self) -> Schema:
        """The rows that this part gives."""
        return Schema("")

    def check(self, stage: Stage) -> None:
        """Raise GazewireError if the settings cannot work. Runs before anything starts."""

    def describe(self) -> dict[str, Any]:
        """What a display needs to draw this part's rows, as plain data and arrays."""
        return {}

    marks: ClassVar[bool] = False  # has a marker stream, for reports that carry a `marker`
