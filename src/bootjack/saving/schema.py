"""The manifest of a saved run, field by field. docs/saving.md says what each one means.

These records are the format: their field names are the file's keys. They import nothing of the
library, so renaming a class of ours cannot change a file. Once a version is released, any change
here needs a new `VERSION` and a migration.
"""

from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

FORMAT, VERSION = "bootjack run", 2
Order: TypeAlias = Literal["shuffled", "sorted", "stand-ins"]


@dataclass(frozen=True)
class Proportion:
    form: Literal["proportion"]
    successes: float
    trials: float


@dataclass(frozen=True)
class Rate:
    form: Literal["rate"]
    events: float
    exposure: float


@dataclass(frozen=True)
class Difference:
    form: Literal["difference"]
    first: Proportion | Rate
    second: Proportion | Rate


@dataclass(frozen=True)
class Profile:
    form: Literal["profile"]
    theta: tuple[float, ...]
    deviance: tuple[float, ...]


@dataclass(frozen=True)
class MappedProfile:
    form: Literal["mapped profile"]
    theta: tuple[float, ...]
    deviance: tuple[float, ...]
    edge: float


@dataclass(frozen=True)
class Student:
    form: Literal["student"]
    estimate: float
    std_error: float
    df: float


@dataclass(frozen=True)
class Tabulated:
    form: Literal["tabulated"]
    values: tuple[float, ...]
    method: str
    rarer: float


@dataclass(frozen=True)
class NoLimits:
    form: Literal["none"]


Boundary: TypeAlias = (
    Proportion | Rate | Difference | Profile | MappedProfile | Student | Tabulated | NoLimits
)


@dataclass(frozen=True)
class Calibration:
    n_units: int | None
    n_strata: int
    n_parameters: int
    kind: Literal["smooth", "quantile", "ordered"]
    scheme: Literal[
        "case",
        "posterior",
        "residual",
        "wild",
        "parametric",
        "dependent",
        "subsample",
        "survey",
        "external",
    ]
    rests_on: str | None
    span: Literal["line", "positive", "unit"]
    boundary: Boundary | None
    floor: Boundary | None
    reach: tuple[float, float]
    lost: tuple[float, float]
    widening: float | None
    n_jackknife: int
    jackknife_se: float | None
    jackknife_bias: float
    jackknife_df: float | None
    welch_df: float | None
    acceleration: float
    stretch: float | None
    stepwise: bool


@dataclass(frozen=True)
class Likelihood:
    name: str
    form: Literal["normal", "student", "binomial", "correlation", "poisson", "gamma", "table"]
    parameters: tuple[tuple[float, ...], ...]
    support: tuple[float, float]
    n: float | None
    notes: tuple[str, ...]
    ignores: tuple[Literal["clusters", "blocks", "strata", "weights"], ...]
    ratio_df: float | None


@dataclass(frozen=True)
class Term:
    name: str
    estimate: float
    null: float
    no_effect: tuple[float, ...] | None
    calibration: Calibration
    likelihood: Likelihood | None


@dataclass(frozen=True)
class ModelErrors:
    vcov: str
    errors: tuple[float, ...]
    df: float | None
    floors: tuple[Boundary | None, ...]


@dataclass(frozen=True)
class Call:
    name: str
    arguments: dict[str, Any]


@dataclass(frozen=True)
class Recipe:
    calls: tuple[Call, ...]


@dataclass(frozen=True)
class Lock:
    secret: Literal["data", "version 1"]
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
    terms: tuple[Term, ...]
