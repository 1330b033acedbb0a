"""The manifest of a saved run, field by field. docs/format.md says what each one means.

The names of these records' fields, and of the library's records within them, are the file's keys.
A field with a default may be absent. Once a version is released, renaming one needs a new
`VERSION` and a migration; the kept files in the tests show when that happens.
"""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from bootjack.bayes.forms import Likelihood
from bootjack.inference import boundary
from bootjack.inference.calibration import Calibration
from bootjack.inference.ranks import Stepped
from bootjack.run.provenance import Layout, ModelErrors, Recipe
from bootjack.run.terms import Term

FORMAT, VERSION = "bootjack run", 2
Order: TypeAlias = Literal["shuffled", "sorted", "stand-ins"]
Secret: TypeAlias = Literal["data", "checksum", "version 1"]

TAGS: dict[type, str] = {  # the `form` of each record that can stand in another's place
    boundary.Proportion: "proportion",
    boundary.Rate: "rate",
    boundary.Difference: "difference",
    boundary.Profile: "profile",
    boundary.MappedProfile: "mapped profile",
    boundary.Student: "student",
    boundary.Tabulated: "tabulated",
    Stepped: "stepped",
    boundary.NoLimits: "none",
}


@dataclass(frozen=True, kw_only=True)
class SavedTerm(Term):
    estimate: float
    calibration: Calibration
    likelihood: Likelihood | None
    textbook: Calibration | None = None


@dataclass(frozen=True)
class Lock:
    secret: Secret
    salt: str
    check: str


@dataclass(frozen=True)
class Manifest:
    format: str
    version: int
    written_by: dict[str, str]
    title: str
    facts: tuple[str, ...]
    scheme: str
    notes: tuple[str, ...]
    faults: tuple[str, ...]
    seed: int | None
    n_resamples: int
    spread: float
    order: Order
    lock: Lock | None
    recipe: Recipe | None
    model_errors: ModelErrors | None
    terms: tuple[SavedTerm, ...]
    layout: Layout | None = None
