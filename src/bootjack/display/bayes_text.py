"""The Bayes results in plain words, for a terminal or a notebook."""

import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np

from bootjack.display.text import WIDTH, View, as_text, number, printable


@dataclass(frozen=True)
class Page:
    """A title, the answer in words, a table whose first row is its header, facts and notes.

    Examples:
        >>> bj.implied_prior(bj.bootstrap(np.arange(30.0), rng=1)).view().title
        'Implied prior for mean'
    """

    title: str
    paragraphs: Sequence[str]
    table: Sequence[Sequence[str]]
    facts: Mapping[str, str]
    notes: Sequence[str]

    def text(self) -> str:
        pad = max(map(len, self.facts)) + 2
        lines = [line for paragraph in self.paragraphs for line in ("", *_wrap(paragraph))]
        lines.append("")
        for label, value in self.facts.items():
            lines += _wrap(value, label.ljust(pad))
        return as_text(View(self.title, lines, self.table[0], self.table[1:], self.notes))

    def html(self) -> str:
        def tag(name: str, texts: Sequence[str]) -> str:
            return "".join(f"<{name}>{escape(printable(text))}</{name}>" for text in texts)

        rows = [tag("td" if i else "th", row) for i, row in enumerate(self.table)]
        table = "".join(f"<tr>{row}</tr>" for row in rows)
        items = [f"{label}: {value}" for label, value in self.facts.items()]
        return (
            '<div class="tex2jax_ignore mathjax_ignore">'
            f"{tag('h4', [self.title])}{tag('p', self.paragraphs)}<table>{table}</table>"
            f"<ul>{tag('li', [*items, *(f'Note: {note}' for note in self.notes)])}</ul></div>"
        )


def _wrap(text: str, lead: str = "") -> list[str]:
    indent = " " * len(lead)
    return textwrap.wrap(
        printable(text),
        WIDTH,
        initial_indent=lead,
        subsequent_indent=indent,
        break_on_hyphens=False,
    )


def numbers(values: Sequence[float], spread: float) -> list[str]:
    return [number(value, spread) for value in values]


def prior_paragraphs(row: Mapping[str, Any]) -> list[str]:
    """What an implied prior's summary means."""
    question = (
        "This is the prior that, combined with the likelihood, would give the bootstrap's answer. "
        "A flat one means that the bootstrap and the model agree."
    )
    verdict, shape = row["verdict"], row["shape"]
    if verdict == "none":
        return [question, "There is no verdict on how flat it is; the notes say why."]
    if shape == "flat":
        return [
            question,
            "Verdict: indistinguishable from flat with this many replicates. The bootstrap says "
            "what the likelihood alone says, so its interval can be read as a Bayesian one "
            "under a flat prior.",
        ]
    if verdict == "negligible":
        return [
            question,
            f"Verdict: a negligible departure from flat (slightly {shape}). For practical "
            "purposes the bootstrap says what the likelihood alone says, so its interval can be "
            "read as a Bayesian one under a flat prior.",
        ]
    if verdict == "within sampling error":
        return [
            question,
            f"Verdict: within sampling error. The prior is {shape} for these data, but a correct "
            "model often gives such a departure in a sample of this size, so it is no evidence "
            "against the model.",
        ]
    return [question, f"Verdict: {shape}, a {verdict} departure from flat. {_cause(row)}"]


def _cause(row: Mapping[str, Any]) -> str:
    shape, ratio, shift = row["shape"], row["variance_ratio"], row["shift"]
    spread = f"The bootstrap's variance is {ratio:.3g} times what the likelihood claims"
    if shape == "U-shaped":
        return (
            f"{spread}. A U-shaped prior favours values far from the estimate: it takes away "
            "precision that the model claims and the data do not bear out. Read it as a check on "
            "the model, not as anyone's belief. The usual causes are over-dispersion (the data "
            "vary more than the model allows), unequal variances, dependent rows or a small "
            "sample. The model's own intervals are narrower than the bootstrap's, and are the "
            "ones to doubt."
        )
    if shape == "peaked":
        return (
            f"{spread}. A peaked prior favours values near the estimate: the bootstrap acts as if "
            "it had information beyond the likelihood. Either the data vary less than the model "
            "allows, or the sample is small and the bootstrap is too sure of itself."
        )
    if shape == "uneven":
        return (
            "The bootstrap and the likelihood have much the same centre and spread, but differ in "
            "skewness or in their tails. Look at the plot."
        )
    side, values = ("above", "larger") if shift > 0 else ("below", "smaller")
    return (
        f"The bootstrap is centred {abs(shift):.2g} standard errors {side} the likelihood, so the "
        f"prior favours {values} values. That comes of a biased or skewed statistic, or of a "
        f"likelihood that describes a different quantity. {spread}."
    )


def prior_table(row: Mapping[str, Any], window: tuple[float, float]) -> list[list[str]]:
    """The bootstrap beside the likelihood alone."""
    if row["verdict"] == "none":
        return [["", "from", "to"], ["known", *numbers(window, window[1] - window[0])]]
    spread = min(row["bootstrap_sd"], row["likelihood_sd"])
    return [
        ["", *(("median", "half 68% range") if row["from_quantiles"] else ("mean", "SD"))],
        ["bootstrap", *numbers([row["bootstrap_centre"], row["bootstrap_sd"]], spread)],
        ["likelihood alone", *numbers([row["likelihood_centre"], row["likelihood_sd"]], spread)],
    ]


def prior_facts(row: Mapping[str, Any], n: float | None) -> dict[str, str]:
    """The measures of departure from flat, each with the value it has for a flat prior."""
    if row["verdict"] == "none":
        return {}
    facts = {
        "Variance ratio": f"{row['variance_ratio']:.3g} ± {row['variance_ratio_mc_error']:.2g} "
        "(1 if flat; ± is Monte Carlo error)",
        "Sampling range": f"{row['variance_ratio_low']:.3g} to {row['variance_ratio_high']:.3g} "
        "(where a correct model would put the variance ratio, in 95% of samples or more)",
        "Shift": f"{row['shift']:+z.3f} ± {row['shift_mc_error']:.3f} standard errors (0 if flat)",
        "Distance": f"{row['distance']:.3f} on a scale of 0 to 1 (noise alone gives up to "
        f"{row['distance_floor']:.3f})",
    }
    if n is not None and row["shape"] in ("U-shaped", "peaked"):
        worth = row["prior_sample_size"]
        change = f"adding {worth:,.0f} to" if worth > 0 else f"discarding {-worth:,.0f} of"
        facts["Prior's worth"] = f"like {change} the {n:,.0f} observations"
    return facts


def likelihood_paragraphs(row: Mapping[str, Any]) -> list[str]:
    """What an implied likelihood's summary means."""
    question = (
        "This is the likelihood that, combined with the prior, would give the bootstrap's answer. "
        "It need not belong to any model that one would fit."
    )
    if np.isnan(row["peak"]):
        return [
            question,
            "It has no peak where the replicates fall: the prior is as narrow as the bootstrap "
            "distribution, or far from it, so no ordinary data would turn the one into the other.",
        ]
    peak = number(row["peak"], row["bootstrap_sd"])
    share = row["prior_share"]
    supplies = (
        f"The prior supplies {share:.0%} of the bootstrap's precision, and the data the rest."
        if 0.005 <= share < 1
        else "The prior supplies next to none of the bootstrap's precision."
        if share < 1
        else "The prior is about as narrow as the bootstrap distribution."
    )
    return [question, f"It peaks at {peak}. {supplies}"]


def estimates_table(
    rows: Mapping[str, Mapping[Any, float]], level: float = 0.95
) -> list[list[str]]:
    """Means, SDs and equal-tailed limits, one row for each label."""
    keys = ("estimate", "std_error", "conf_low", "conf_high")
    return [
        ["", "mean", "SD", f"{50 - 50 * level:.8g}%", f"{50 + 50 * level:.8g}%"],
        *(
            [label, *numbers([row[key] for key in keys], row["std_error"])]
            for label, row in rows.items()
        ),
    ]
