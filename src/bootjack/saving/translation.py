"""Between the records of a file and the library's own. Only this table knows both."""

from dataclasses import dataclass, field, fields
from typing import Any

from bootjack.inference import boundary
from bootjack.inference.calibration import Calibration
from bootjack.run import provenance as about
from bootjack.saving import schema


@dataclass(frozen=True)
class Twin:
    """A record of the schema, and the class that it stands for.

    Attributes:
        form: The tag that tells the record from the others that can stand in its place.
        renamed: By key in the file, the class's field, where that has another name.
    """

    saved: type
    live: type
    form: str | None = None
    renamed: dict[str, str] = field(default_factory=dict)

    @property
    def names(self) -> dict[str, str]:
        """The class's field for each key in the file."""
        keys = [each.name for each in fields(self.saved) if each.name != "form"]
        return {key: self.renamed.get(key, key) for key in keys}


TWINS = (
    Twin(schema.Proportion, boundary.Proportion, "proportion"),
    Twin(schema.Rate, boundary.Rate, "rate"),
    Twin(schema.Difference, boundary.Difference, "difference"),
    Twin(schema.Profile, boundary.Profile, "profile"),
    Twin(schema.MappedProfile, boundary.MappedProfile, "mapped profile"),
    Twin(schema.Student, boundary.Student, "student"),
    Twin(schema.Tabulated, boundary.Tabulated, "tabulated"),
    Twin(schema.NoLimits, boundary.NoLimits, "none"),
    Twin(schema.Calibration, Calibration),
    Twin(schema.ModelErrors, about.ModelErrors),
    Twin(schema.Call, about.Call),
)
_BY_LIVE = {twin.live: twin for twin in TWINS}
_BY_SAVED = {twin.saved: twin for twin in TWINS}


def to_saved(value: Any) -> Any:
    """One of the library's records, or a tuple of them, as a file holds it."""
    if isinstance(value, tuple):
        return tuple(map(to_saved, value))
    if (twin := _BY_LIVE.get(type(value))) is None:
        return value
    tag = {} if twin.form is None else {"form": twin.form}
    return twin.saved(**tag, **{key: to_saved(getattr(value, n)) for key, n in twin.names.items()})


def to_live(value: Any) -> Any:
    """Undo `to_saved`."""
    if isinstance(value, tuple):
        return tuple(map(to_live, value))
    if (twin := _BY_SAVED.get(type(value))) is None:
        return value
    return twin.live(**{name: to_live(getattr(value, key)) for key, name in twin.names.items()})
