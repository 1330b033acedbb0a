"""A law's likelihood at its maximum on the full data."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import cast

import numpy as np
from scipy import linalg

from bootjack.arrays import Array, Codes, Mask
from bootjack.data.limits import require_room
from bootjack.errors import BootjackError
from bootjack.memo import cached_property
from bootjack.models.densities.law import Law, LawProblem
from bootjack.models.model import IRREGULAR, Model
from bootjack.models.problem import Problem
from bootjack.models.separation import Limit, examine
from bootjack.models.solver.basis import Basis, orthonormalise
from bootjack.models.solver.groups import find_factors
from bootjack.models.solver.newton import Single

_PROBE = 0.01  # standard errors: this near a true maximum the likelihood is a parabola
_ROUNDS = 4  # of climbing, each on the scales that the one before found


@dataclass(frozen=True, eq=False)
class LawModel(Model):
    """The coefficients are those of the design's columns, then of the predictors that have none."""

    problem: LawProblem
    owners: Codes  # by coefficient, its predictor
    start: Array  # the theta that the fit set out from

    @cached_property
    def ruled_out(self) -> Codes:
        limit, edge = self.limit, self.problem.law.edge
        if edge is None or not limit.separated.size:
            return limit.separated
        return limit.separated[np.abs(limit.cone @ limit.free[self.problem.ends[edge]]) < 0.5]

    def by_predictor(self, beta: Array, columns: int) -> tuple[Array, Array]:
        own = np.eye(self.problem.m)[:, self.owners, None] * beta
        return own[:, :columns], own[:, columns:].sum(axis=1, keepdims=True)

    def refitted(self, problem: Problem, n_obs: float) -> "LawModel":
        return _maximised(cast(LawProblem, problem), self.basis, self.owners, self.start, n_obs)


def estimate(
    law: Law,
    x: Array,
    widths: Sequence[int],
    observed: Array,
    offset: Array | None,
    weights: Array,
    start: Array | None = None,
) -> LawModel:
    """Maximise the likelihood of the `observed` columns, of which the response is the first.

    The first predictors each take so many columns of x as `widths` says, and the others are
    constants. `start` holds coefficients, for a law that has no start of its own.
    """
    n, m = len(x), law.density.m
    designs = [*np.split(x, np.cumsum(widths)[:-1], axis=1), *[np.ones((n, 1))] * (m - len(widths))]
    owners = np.arange(m).repeat([each.shape[1] for each in designs])
    require_room(n * m, len(owners), "The design of these predictors")
    blocks, basis = _orthonormal(designs, weights, relative=law.relative)
    ends = np.cumsum([0] + [block.shape[1] for block in blocks])
    if not np.diff(ends).all():
        raise BootjackError(
            "Every term of a predictor is zero or redundant, so it has no estimate."
        )
    z, offsets = np.zeros((n, m, ends[-1])), np.zeros((n, m))
    for k, block in enumerate(blocks):
        z[:, k, ends[k] : ends[k + 1]] = block
    offsets[:, 0] = 0 if offset is None else offset
    y, columns, scales = observed[:, 0].copy(), observed[:, 1:].copy(), np.ones(m)
    constant = tuple(k > 0 and not np.ptp(each, axis=0).any() for k, each in enumerate(designs))
    own = {"law": law, "columns": columns, "ends": ends, "constant": constant, "scales": scales}
    problem = LawProblem(law.family(columns, scales), z, y, offsets, weights, **own)  # type: ignore[arg-type]
    if law.start is None:
        theta = basis.coordinates @ (np.zeros(len(owners)) if start is None else start)
    else:
        guess = np.broadcast_arrays(y, *law.start(y, columns, offsets[:, 0], weights))[1:]
        theta = problem.total(weights[:, None] * (np.column_stack(guess) - offsets))
    model = _maximised(problem, basis, owners, theta, round(weights.sum()))
    if law.start is None:  # nothing is known of how a user's law answers to an empty level
        return model
    return replace(model, factors=tuple(each.codes for each in find_factors(designs[0])))


def _orthonormal(
    designs: Sequence[Array], weights: Array, *, relative: bool
) -> tuple[list[Array], Basis]:
    """Each design in a basis of its own. If `relative`, the constants take the first's mean."""
    first = np.column_stack([np.ones(len(weights)), designs[0]]) if relative else designs[0]
    pairs = [orthonormalise(each.copy(), weights) for each in (first, *designs[1:])]
    blocks, bases = [z for z, _ in pairs], [basis for _, basis in pairs]
    parts = zip(*((b.coefficients, b.coordinates, b.aliases) for b in bases), strict=True)
    coefficients, coordinates, aliases = (linalg.block_diag(*each) for each in parts)
    if relative:
        p = designs[0].shape[1]
        shift = np.zeros((len(coefficients) - 1,) * 2)
        shift[p:, :p] = weights @ designs[0] / weights.sum()
        coefficients, coordinates = coefficients[1:, 1:], coordinates[1:, 1:]
        coefficients, coordinates = (
            coefficients + shift @ coefficients,
            coordinates - coordinates @ shift,
        )
        aliases[p + 1 :] = -aliases[0]
        aliases, blocks[0] = aliases[1:], blocks[0][:, 1:]
    return blocks, Basis(coefficients, coordinates, aliases, max(b.rounding for b in bases))


def _maximised(
    problem: LawProblem, basis: Basis, owners: Codes, start: Array, n_obs: float
) -> LawModel:
    _require_defined(problem, start)
    theta, sizes = start, np.diff(problem.ends)
    for _ in range(_ROUNDS):
        theta, level = Single(problem).maximise(theta)
        information = problem.derivatives(theta)[1]
        if (factors := _balancing(problem, information)) is None:
            break
        each, level = factors.repeat(sizes), False
        problem, theta, start = problem.rescaled(factors), theta / each, start / each
        coefficients, coordinates = basis.coefficients * each, basis.coordinates / each[:, None]
        basis = replace(basis, coefficients=coefficients, coordinates=coordinates)
    limit = Limit.regular(theta) if level else None
    if level and (problem.law.margins is None or not regular(problem, information[None])[0]):
        limit = settled(problem, theta, basis.rounding)
    if limit is None:
        raise BootjackError(
            "No maximum of the likelihood was found. It may rise for ever, as when a term predicts "
            "an outcome perfectly, or be flat or have a corner at its top. Simplify the model"
            + (", or try another ⟦start=⟧." if problem.law.start is None else ".")
        )
    return LawModel(problem, basis, limit, information, n_obs, (), owners, start)


def _require_defined(problem: LawProblem, theta: Array) -> None:
    score, curvature = problem.slopes(theta)
    total = problem.family.log_density(problem.y, problem.predictors(theta))
    with np.errstate(all="ignore"):
        bad = ~np.isfinite(total + score.sum(axis=1) + curvature.sum(axis=(1, 2)))
    if bad.any():
        raise BootjackError(
            f"At the start, the log density or its slope is not finite in {bad.sum():,} of "
            f"{len(bad):,} rows. Check that the data are possible under it"
            + (", and give ⟦start=⟧ if 0 is not." if problem.law.start is None else ".")
        )


def _balancing(problem: LawProblem, information: Array) -> Array | None:
    """The factors that bring each predictor's curvature to 1, or None if they are near enough.

    Under a law with margins a small curvature is a sign of separation, and is left to be seen.
    """
    law, sizes = problem.law, np.maximum.reduceat(abs(information.diagonal()), problem.ends[:-1])
    if law.margins is not None:
        sizes = sizes.clip(min=1)
    if law.relative or (abs(np.log10(sizes.clip(min=1e-300))) < 1).all() or not sizes.all():
        return None
    return sizes**-0.5


def regular(problem: Problem, hessians: Array) -> Mask:
    """For each of some curvatures, whether it is plainly that of a single finite maximum."""
    spectra = np.linalg.eigvalsh(hessians)
    return spectra[:, 0] * IRREGULAR > spectra[:, -1].clip(min=problem.lengths.max())


def settled(problem: LawProblem, theta: Array, rounding: float) -> Limit | None:
    """The limit that a theta with no slope stands for, or None if it is only a stopping place."""
    limit = examine(problem, theta, rounding)
    if limit.faint:
        return None
    if problem.law.margins is not None:
        return limit
    firm = linalg.null_space(limit.free.T) if limit.free.size else np.eye(problem.size)
    spectrum, axes = np.linalg.eigh(firm.T @ problem.derivatives(theta)[1] @ firm)
    if not (spectrum > 0).all():
        return None
    # Where the likelihood only levels off, a standard error is vast and it is no parabola there.
    step = firm @ axes @ (_PROBE / np.sqrt(spectrum * len(spectrum)))
    top = problem.log_likelihood(theta)
    falls = [(top - problem.log_likelihood(theta + way)) * 2 / _PROBE**2 for way in (step, -step)]
    return limit if all(0.5 < fall < 2 for fall in falls) else None
