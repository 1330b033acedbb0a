"""What a reader must be told about the replicates behind an answer."""

from dataclasses import dataclass, field

from bootjack.arrays import Array
from bootjack.bayes.densities.density import Density
from bootjack.bayes.densities.screening import FEWEST, MOST_LOST, Screened
from bootjack.bayes.numerics.weights import heavy_tailed
from bootjack.bayes.readings.comparison import Departure
from bootjack.bayes.readings.directions import Quotient
from bootjack.errors import Message, warn

FEWEST_EFFECTIVE = 400  # which leaves ten effective draws beyond each 95% limit
FEW_MISSED = 0.003  # of a posterior's mass; more would visibly move its 2.5% point
MOST_MISSED = 0.25  # a small sample's t tails stay under this, so more points to a conflict


@dataclass
class Remarks:
    """Notes for the output. The serious ones are also issued as warnings."""

    notes: list[str] = field(default_factory=list)

    def add(self, note: str, *, serious: bool = False) -> None:
        self.notes.append(note)
        if serious:
            warn(note)

    def on_lost(self, sample: Screened) -> None:
        if sample.not_finite:
            self.add(
                f"{sample.share(sample.not_finite)} are infinite or undefined, and are left out.",
                serious=sample.not_finite > MOST_LOST * sample.total,
            )

    def on_sample(self, sample: Screened) -> None:
        many = MOST_LOST * sample.total
        self.on_lost(sample)
        if sample.outside:
            self.add(
                f"{sample.share(sample.outside)} lie outside the parameter's range "
                f"{sample.support}. No posterior can put them there, so no exact solution exists; "
                "the answer describes the rest.",
                serious=sample.outside > many,
            )
        if sample.on_bound:
            self.add(
                f"{sample.share(sample.on_bound)} lie on a bound of the range {sample.support}. "
                "No density accounts for them, and they are left out.",
                serious=sample.on_bound > many,
            )

    def on_density(self, density: Density) -> None:
        sample = density.sample
        self.on_sample(sample)
        if density.discrete:
            self.add(
                f"The replicates take only {len(sample.atoms):,} distinct values, so the answer "
                "is discrete: it exists at those values alone. The 'smoothed' scheme would give "
                "a curve."
            )
        elif density.outlying > MOST_LOST * sample.total:
            self.add(
                Message(
                    f"{sample.share(density.outlying)} lie far from the rest, and are left out of "
                    "the density. Look at ⟦boot.plot()|--plot with --plot-term⟧; a transformation "
                    "may tame them."
                ),
                serious=True,
            )

    def on_quotient(self, quotient: Quotient, known: str) -> None:
        self.on_density(quotient.density)
        if quotient.vanishing:
            self.add(
                f"The {known} is zero at about {quotient.vanishing:.1%} of the replicates, so no "
                "exact solution exists; the answer describes the rest.",
                serious=quotient.vanishing > MOST_LOST,
            )

    def on_weights(self, weights: Array, ess: float, k: float) -> None:
        if ess < FEWEST_EFFECTIVE:
            self.add(
                f"The weighted replicates are worth only {ess:,.0f} equal ones (under "
                f"{FEWEST_EFFECTIVE}), so the limits are noisy. Draw more replicates.",
                serious=True,
            )
        if heavy_tailed(weights, k):
            outcome = "unreliable" if k > 0.7 else "noisier than the effective size suggests"
            self.add(
                f"A few replicates carry very large weights (Pareto k = {k:.2f}), so the tails "
                f"are {outcome}. The posterior is wider than the bootstrap, or off to one side. "
                "Name one term, whose posterior needs no weights.",
                serious=True,
            )

    def on_trust(self, found: Departure) -> None:
        """Say so if a likelihood that was asked for is narrower than the data bear out."""
        if found.variance_ratio > found.variance_ratio_high:
            self.add(
                Message(
                    f"The bootstrap's variance is {found.variance_ratio:.3g} times what the "
                    "likelihood claims. This posterior takes the likelihood's word, so it may be "
                    "too narrow: ⟦see bj.implied_prior|see --implied-prior, or use --likelihood "
                    "bootstrap⟧."
                )
            )

    def on_reach(self, missed: float, ess: float, coarse: str) -> None:
        """Say why a posterior is integrated. One that is far from the bootstrap is a warning."""
        far = not coarse and (missed > MOST_MISSED or ess < FEWEST)
        reason = coarse or (
            f"{missed:.1%} of the posterior lies where no replicates fall, and weights cannot put "
            "it there"
            if missed > FEW_MISSED
            else f"The weights are too few or uneven (worth {ess:,.0f} equal ones)"
        )
        check = " They rest on those two alone: check that they suit the data." if far else ""
        self.add(
            f"{reason}. So these numbers come from direct integration of prior × likelihood."
            + check,
            serious=far,
        )
