"""Plots of overlap and of covariate balance."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bootjack.arrays import Array
from bootjack.display.axes import BLUE, GREY, RED, name_axis, name_ticks

MOST_COVARIATES = 30  # more would not be legible
_BINS = 40


def panel_size(covariates: int) -> tuple[float, float]:
    """In inches, for either plot."""
    return 5.2, max(3.4, 1.4 + 0.21 * min(covariates, MOST_COVARIATES))


def overlap(ax: Any, chances: Sequence[Array], masses: Sequence[Array]) -> None:
    """The propensities of the untreated, drawn downwards, and of the treated, drawn upwards."""
    every = np.concatenate(chances)
    edges = np.linspace(min(np.nanmin(every), 0), max(np.nanmax(every), 1), _BINS + 1)
    looks = (-1, "untreated", RED, 0.03, "bottom"), (1, "treated", BLUE, 0.97, "top")
    top = 0.0
    for chance, mass, (sign, name, colour, y, side) in zip(chances, masses, looks, strict=True):
        shares = np.histogram(chance, edges, weights=mass)[0] / mass.sum()
        ax.stairs(sign * shares, edges, fill=True, color=colour, alpha=0.7)
        ax.text(0.5, y, name, color=colour, ha="center", va=side, transform=ax.transAxes)
        top = max(top, 1.2 * shares.max())
    ax.axhline(0, color="black", linewidth=0.6)
    ax.set(xlim=edges[[0, -1]], ylim=(-top, top), ylabel="share of the arm", title="Overlap")
    ax.yaxis.set_major_formatter(lambda share, _: f"{100 * abs(share):.3g}%")
    name_axis(ax, "fitted chance of treatment")


def balance(ax: Any, names: Sequence[str], before: Array, after: Array, bound: float) -> None:
    """Each covariate's standardised difference, the largest at the top."""
    shown = np.argsort(-np.fmax(np.abs(before), np.abs(after)))[:MOST_COVARIATES]
    shown = shown[np.argsort(np.abs(before[shown]))]
    places = np.arange(len(shown))
    ax.axvspan(-bound, bound, color=GREY, alpha=0.12, linewidth=0)
    ax.axvline(0, color="black", linewidth=0.6)
    ax.hlines(places, before[shown], after[shown], color=GREY, linewidth=0.6)
    ax.plot(before[shown], places, "o", color=GREY, markerfacecolor="white", label="as observed")
    ax.plot(after[shown], places, "o", color=BLUE, label="weighted")
    name_ticks(ax.yaxis, places, [names[j] for j in shown])
    some = f": {len(shown)} of {len(names):,} covariates" * (len(shown) < len(names))
    ax.set(ylim=(-1.6, len(shown) - 0.4), title=f"Balance{some}")
    ax.legend(
        loc="lower center",
        ncols=2,
        framealpha=1,
        edgecolor="none",
        borderaxespad=0.1,
        handletextpad=0.1,
    )
    name_axis(ax, "treated − untreated, in standard deviations")
