"""Pictures of an implied prior, likelihood, posterior or statistic."""

from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd

from bootjack.arrays import Array
from bootjack.display.axes import BLUE, GREEN, RED, name_axis

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SIZE = (5.6, 3.8)  # inches
COLOURS = {"bootstrap": BLUE, "likelihood": RED, "prior": GREEN}
COLUMNS = {"bootstrap": "log_density", "likelihood": "log_likelihood", "prior": "log_prior"}
DASHES = {"bootstrap": "-", "likelihood": "--", "prior": "-."}


def log_curve(ax: "Axes", curve: pd.DataFrame, solved: str, term: str, *, discrete: bool) -> "Axes":
    """The log of the implied prior or likelihood, with its Monte Carlo bands."""
    theta, value, colour = curve["theta"], curve[COLUMNS[solved]], COLOURS[solved]
    for band, alpha in (("simultaneous", 0.15), ("pointwise", 0.3)):
        if curve["mc_error"].any():
            draw = ax.vlines if discrete else ax.fill_between
            low, high = curve[f"{band}_low"], curve[f"{band}_high"]
            label = f"95% {band}"
            draw(theta, low, high, color=colour, alpha=alpha, lw=4 if discrete else 0, label=label)
    ax.plot(theta, value, "o" if discrete else "-", color=colour, lw=2, ms=4)
    if solved == "prior":
        ax.axhline(0, color="0.4", lw=1, ls=":", label="flat prior")
    return _finish(ax, f"Log implied {solved}", term, f"log {solved}, centred")


def one_scale(ax: "Axes", curve: pd.DataFrame, solved: str, term: str, *, discrete: bool) -> "Axes":
    """Bootstrap density, likelihood and prior, each divided by its largest value."""
    for name, column in COLUMNS.items():
        height = np.exp(curve[column] - curve[column].max())
        label = f"implied {name}" if name == solved else name
        style = "o" if discrete else DASHES[name]
        ax.plot(curve["theta"], height, style, color=COLOURS[name], lw=2, ms=4, label=label)
    ax.set(ylim=(0, 1.3), yticks=np.linspace(0, 1, 5))
    return _finish(ax, "Bootstrap ∝ likelihood × prior", term, "relative height", columns=3)


def replicates(ax: "Axes", edges: Array, heights: Array, curve: pd.DataFrame, term: str) -> "Axes":
    """A histogram of the replicates, under the estimate of their density."""
    ax.stairs(heights, edges, fill=True, color="0.8", label="replicates")
    smooth = np.exp(curve["log_density"])
    ax.plot(curve["theta"], smooth, color=COLOURS["bootstrap"], lw=2, label="fitted density")
    return _finish(ax, "Bootstrap distribution", term, "density")


def atoms(ax: "Axes", values: Array, shares: Array, term: str) -> "Axes":
    """The share of the replicates at each value."""
    ax.vlines(values, 0, shares, color=COLOURS["bootstrap"], lw=2, label="replicates")
    ax.set_ylim(bottom=0)
    return _finish(ax, "Bootstrap distribution", term, "probability")


def reweighted(
    ax: "Axes", before: Array, after: Array, weights: Array, edges: Array, term: str
) -> "Axes":
    """Histograms of the bootstrap's replicates and of the posterior's weighted ones."""
    widths = np.diff(edges)
    bootstrap = np.histogram(before, edges)[0] / widths / len(before)
    posterior = np.histogram(after, edges, weights=weights)[0] / widths
    ax.stairs(bootstrap, edges, fill=True, color="0.8", label="bootstrap")
    ax.stairs(posterior, edges, color=COLOURS["bootstrap"], lw=2, label="posterior")
    return _finish(ax, "Bootstrap and posterior", term, "density")


def statistic_map(ax: "Axes", before: Array, after: Array, term: str) -> "Axes":
    """The implied statistic against the original one."""
    ax.plot(before, after, color=COLOURS["bootstrap"], lw=2, label="implied statistic")
    ax.plot(before, before, color="0.4", lw=1, ls=":", label="no change")
    return _finish(ax, "Implied statistic", term, "new value")


def _finish(ax: "Axes", title: str, term: str, height: str, *, columns: int = 1) -> "Axes":
    ax.set_title(title, loc="left", fontsize="medium")
    ax.set_ylabel(height)
    ax.locator_params(axis="x", nbins=5)
    place: Literal["upper center", "best"] = "upper center" if columns > 1 else "best"
    ax.legend(frameon=False, fontsize="small", ncols=columns, loc=place, columnspacing=0.9)
    return name_axis(ax, term)
