"""The rules of bootjack 0.1.0 that were wrong, and which of its saved runs they touched."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from bootjack.errors import Message


@dataclass(frozen=True)
class Fault:
    """A wrong rule.

    Attributes:
        text: What it did, after "bootjack 0.1.0".
        moves_rows: Whether the present rule keeps or labels other rows, or refuses the call, so
            that the old hash of the data cannot be checked.
        options: What asks for the old rule, where that is still a choice.
    """

    text: str
    moves_rows: bool = False
    options: Mapping[str, Any] = field(default_factory=dict)

    @property
    def note(self) -> str:
        return f"This run is from bootjack 0.1.0, which {self.text} Run it again to correct that."


FAULTS = {
    "strata": Fault(
        "drew n units from each stratum of n, so its standard errors are too small where strata "
        "are small: by 29% with two units in each."
    ),
    "group sizes": Fault(
        "held the sizes of the compared groups fixed, so the standard errors of sums and of "
        "weighted statistics leave out the variation in those sizes.",
        moves_rows=True,
    ),
    "weighted quantile": Fault(
        "interpolated a weighted quantile too widely, so it can lie far from the value that has "
        "most of the weight."
    ),
    "shared gaps": Fault(
        "dropped a row from every statistic if any of them had a missing value there, so an "
        "estimate can rest on the wrong rows.",
        moves_rows=True,
        options={"missing": "listwise"},
    ),
    "sum with gaps": Fault(
        "held the number of complete rows fixed, so the standard error of a sum is too small.",
        moves_rows=True,
        options={"missing": "listwise"},
    ),
    "function gaps": Fault(
        "dropped each row of a frame with a missing value in any column, even one that your "
        "function never read, so an estimate can rest on the wrong rows.",
        moves_rows=True,
        options={"missing": "listwise"},
    ),
    "function": Fault(
        "did not see that a function of yours was a total, or a count by label. If it is, its "
        "replicates vary too little, have the wrong scale, or are undefined for an absent label.",
        moves_rows=True,
    ),
    "tuple": Fault(
        "resampled the samples of a tuple independently, so if they were paired the replicates "
        "are wrong.",
        moves_rows=True,
        options={"paired": False},
    ),
    "zero weights": Fault(
        "dropped the rows of zero weight before resampling, so the standard errors are too small, "
        "above all for a sum.",
        moves_rows=True,
    ),
    "block order": Fault(
        "took blocks of periods in the order of their labels as text, or of the rows, so if that "
        "was not their order in time the standard errors are too small.",
        moves_rows=True,
    ),
    "added labels": Fault(
        "read 'a + b' as the sum of two labels, not as two ways of grouping, so the clusters or "
        "groups may be meaningless.",
        moves_rows=True,
    ),
    "base group": Fault(
        Message(
            "ignored the base that ⟦compare=⟧ named, so the differences are from the first group."
        ),
        moves_rows=True,
    ),
    "average prediction": Fault(
        "left the weights out of an average prediction, so it need not agree with the effect."
    ),
    "derived null": Fault(
        Message(
            "tested every derived quotient against 1, and that null may be wrong. Such a term has "
            "no p-value until you give ⟦null=⟧."
        )
    ),
}
_GAPS = re.compile(r"Dropped [\d,]+ of [\d,]+ rows with missing values")


def statistics_of(arguments: Mapping[str, Any]) -> list[tuple[str | None, list[float]]]:
    """Each statistic of a call: its name if it is built in, and its levels if it is a quantile."""
    match arguments.get("statistic"):
        case None:
            return []
        case {"list": items}:
            return [*map(_statistic, items)]
        case {"dict": named}:
            return [*map(_statistic, named.values())]
        case one:
            return [_statistic(one)]


def _statistic(encoded: Any) -> tuple[str | None, list[float]]:
    match encoded:
        case "median" | {"object": "stats.median"}:
            return "median", [0.5]
        case {"object": "stats.quantile", "arguments": {"q": q}}:
            return "quantile", q["list"] if isinstance(q, dict) else [q]
        case str(name) | {"object": str(name)}:
            return name.removeprefix("stats."), []
    return None, []


def faults_of(manifest: Mapping[str, Any], has_quotient: bool) -> list[str]:
    """The faults that a version 1 run has, or may have as far as its file shows."""
    calls, facts, notes = manifest["recipe"]["calls"], manifest["facts"], manifest["notes"]
    steps = [call["name"] for call in calls]
    start = steps.index("bootstrap") + 1
    given = {name: each for call in calls[:start] for name, each in call["arguments"].items()}
    scheme, statistics = given["scheme"], statistics_of(given)
    if isinstance(scheme, dict):
        scheme = scheme.get("object", "").removeprefix("schemes.").lower()
    names, weighted = [name for name, _ in statistics], "weights" in given
    gaps, resamples = any(map(_GAPS.search, notes)), scheme in ("case", "bayesian")
    totals = "sum" in names or any(term["name"].startswith("sum[") for term in manifest["terms"])
    zero = f"Dropped .* where (?!{re.escape(repr(given.get('frequency')))}).* is zero.$"
    zeros = [note for note in notes if re.search(zero, note)]
    labels = [given.get(option) for option in ("cluster", "strata", "compare")]
    found = {
        "strata": "strata" in given and resamples,
        "group sizes": "compare" in given and (weighted or totals) and resamples,
        "weighted quantile": weighted and any(levels for _, levels in statistics),
        "shared gaps": gaps and len(names) > 1,
        "sum with gaps": gaps and names == ["sum"],
        "function gaps": gaps and None in names,
        "tuple": None in names and any(fact.endswith("independent samples") for fact in facts),
        "zero weights": weighted and bool(zeros) and (start == 1 or "strata" in given),
        "block order": scheme == "block" and "cluster" in given,
        "added labels": any(isinstance(each, str) and "+" in each for each in labels),
        "base group": "Treatment" in str(given.get("compare")),
        "average prediction": weighted and any(c["arguments"].get("average") for c in calls),
        "derived null": steps[-1] == "derive" and has_quotient,
    }
    return [name for name, has in found.items() if has]
