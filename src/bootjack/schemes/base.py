"""What every scheme takes and gives.

A `Scheme` holds a user's options. Bound to a `Setting` it gives a `Sampler`, which turns block
numbers into a `Batch` of weights or responses. A block's draws depend on the seed and its number.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, ClassVar, Literal

import numpy as np

from bootjack import interrupt, lanes
from bootjack.arrays import AnyArray, Array, Codes
from bootjack.data.units import Units
from bootjack.errors import BootjackError
from bootjack.schemes.streams import generator

Slab = tuple[int, AnyArray]  # the first unit, and weights by (block, unit from there on, lane)
_KEPT_BYTES = 2**27


@dataclass(frozen=True)
class Batch:
    """Whole blocks of replicates: weights on the units, or new responses for the rows.

    Weights are bytes or doubles. They come in slabs of consecutive units, so that a large batch
    never has to be in memory at once.
    """

    blocks: int
    source: Callable[[], Iterable[Slab]] | None = None
    responses: Array | None = None  # by (block, row, lane)
    order: Callable[[int], Codes] | None = None  # a replicate's units, if their order matters
    expand: Callable[[int], Array] | None = None  # a shorter way to a replicate's weights
    compact: Array | None = None  # what a shortcut drew in place of weights, by (item, replicate)
    dataset: Callable[[int], Any] | None = None  # a replicate's whole data, from a user's sampler
    first: int | None = None  # the first block's number, for an estimator that names a replicate
    balanced: bool = False  # whether each stratum's weights add up to its size
    few: bool = False  # whether the whole job is one block, too little to compile a quick path for
    passing: Callable[[], Iterable[Slab]] | None = None  # as `source`, in one reused array
    joined: Callable[[], AnyArray] | None = None  # a shorter way to all the weights at once
    by_stratum: "Batch | None" = None  # the same, with the units sorted by stratum
    chunks: Callable[[int, int], Iterator[tuple[int, Codes]]] | None = None  # as `Picks.chunks`

    @classmethod
    def of(cls, weights: AnyArray) -> "Batch":
        return cls(len(weights), lambda: [(0, weights)])

    def slabs(self, *, passing: bool = False) -> Iterator[Slab]:
        """The weights in turn. If they are only `passing`, each may overwrite the one before."""
        source = self.passing if passing and self.passing else self.source
        assert source is not None
        for slab in source():
            interrupt.poll()
            yield slab

    def weights(self) -> AnyArray:
        """All the weights, by (block, unit, lane)."""
        if self.joined is not None:
            return self.joined()
        slabs = [weights for _, weights in self.slabs()]
        return slabs[0] if len(slabs) == 1 else np.concatenate(slabs, axis=1)

    def column(self, replicate: int) -> Array:
        """One replicate's weights."""
        if self.expand is not None:
            return self.expand(replicate)
        block, lane = divmod(replicate, lanes.LANES)
        return np.concatenate([w[block, :, lane].astype(float) for _, w in self.slabs()])

    def kept(self, units: int) -> "Batch":
        """The same batch, drawn once and for all if it is small enough."""
        if self.source is None:
            return self
        slabs = self.slabs()
        first = next(slabs)
        if first[1][:, 0].nbytes * units > _KEPT_BYTES and first[1].shape[1] < units:
            return self
        drawn = [first, *slabs]
        return replace(self, source=lambda: drawn, passing=None, joined=None)

    def select(self, replicates: Codes) -> "Batch":
        """A batch of some of the replicates."""
        blocks = lanes.blocks_for(len(replicates))
        if self.responses is not None:
            return Batch(blocks, responses=lanes.select(self.responses, replicates))
        return Batch(blocks, lambda: ((at, lanes.select(w, replicates)) for at, w in self.slabs()))


@dataclass(frozen=True)
class Sampler:
    """A scheme bound to data and a seed. It can be pickled."""

    draw: Callable[[int, int], Batch]  # takes the first block's number and the count of blocks
    description: str
    kind: Any  # what the intervals need to know: an `inference.calibration.SchemeKind`
    n_units: int  # how many independent pieces the data have
    count: int | None = None  # the number of replicates, if the scheme fixes it
    spread: float = 1.0  # times a replicate's distance from the estimate, gives sampling error
    scale: float = 1.0  # times the weights, gives them the total of the data
    fractional: bool = False  # whether weights can be other than whole numbers
    exchangeable: bool = False  # whether each unit's weight is its own draw, with variance near 1
    ignores_order: bool = False  # whether it draws from counts or ranks, whichever rows have them
    widening: float | None = None  # the factor by which the replicates' SD falls short, if known


@dataclass(frozen=True)
class Fitted:
    """What the schemes that draw new responses need to know of a model."""

    simulate: Callable[[np.random.Generator, int], Array]  # that many responses for each row
    code: Callable[[Any], Array]  # checks a response that a user drew, and codes it
    data: Callable[[], Any]  # the kept rows, for a user's sampler
    mean: Array | None = None  # these three are for linear models only
    residuals: Array | None = None
    leverage: Array | None = None
    law: str = "the fitted model"  # what `simulate` draws from
    columns: Array | None = None  # a statistic's, by (column, row); responses hold each in turn


@dataclass(frozen=True)
class Setting:
    """The data, as far as a scheme needs to know them."""

    units: Units
    seed: int
    series: Callable[[], Array]  # by (unit, quantity): influences, to choose a block length
    numbers: Callable[[Any], Array]  # a numeric column of the kept rows
    fitted: Callable[[], Fitted] | None = None


class Scheme(ABC):
    """A way of resampling, with its options. Callers read its traits, never its name.

    Examples:
        >>> bj.schemes.Block().serial
        True
    """

    name: ClassVar[str]
    stratifies: ClassVar[bool] = False  # it can draw within strata
    crosses: ClassVar[bool] = False  # it can draw for two-way clusters
    draws_responses: ClassVar[bool] = False  # it gives new values, not weights
    adds_residuals: ClassVar[bool] = False  # those values are the fitted ones plus residuals
    model_based: ClassVar[bool] = False  # the errors' law is the model's, so one unit is enough
    simulates: ClassVar[bool] = False  # it draws from a law, not from the data's own values
    extrapolates: ClassVar[bool] = False  # its replicates can speak for values past the data's
    serial: ClassVar[bool] = False  # it keeps the dependence between neighbouring units
    own_units: ClassVar[bool] = False  # its independent pieces are not the data's units
    deletes: ClassVar[bool] = False  # each replicate lacks one unit, and so reveals it
    fixed_count: ClassVar[bool] = False  # the number of its replicates cannot be chosen
    weight_law: ClassVar[Literal["multinomial", "dirichlet"] | None] = None  # if it is that plain

    @property
    def user_supplied(self) -> bool:
        """Whether it draws from a law of the user's, which need not fit the data."""
        return False

    @property
    def gives_datasets(self) -> bool:
        """Whether that law is a function, which for a statistic returns whole data sets."""
        return False

    @property
    def columns_read(self) -> Sequence[Any]:
        """The columns of the data that it draws from."""
        return ()

    @property
    def draws_units(self) -> bool:
        """Whether it chooses among the units, so that one which adds nothing still counts."""
        return not self.draws_responses

    @abstractmethod
    def bind(self, setting: Setting) -> Sampler:
        """Check that the scheme suits the data, and fix its draws."""

    def refuse(self, units: Units, **reasons: str) -> None:
        """Raise if the units have a `cluster`, `strata` or `frequency` that is given a reason."""
        for option, reason in reasons.items():
            if getattr(units, option) is not None:
                raise BootjackError(f"The {self.name} scheme cannot honour ⟦{option}=⟧: {reason}.")


def by_block(
    draw: Callable[[np.random.Generator], AnyArray], seed: int, first: int, blocks: int
) -> AnyArray:
    """Stack `draw(rng)`, an array by (item, lane), over the streams of consecutive blocks."""
    drawn = draw(generator(seed, first))
    if blocks == 1 and drawn.flags.c_contiguous:
        return drawn[None]
    out = lanes.empty((blocks, *drawn.shape), drawn.dtype)
    out[0] = drawn
    for block in range(1, blocks):
        out[block] = draw(generator(seed, first + block))
    return out


def weights_by_block(
    draw: Callable[[np.random.Generator], AnyArray], seed: int, first: int, blocks: int
) -> Batch:
    return Batch.of(by_block(draw, seed, first, blocks))


def members(units: Units) -> list[Codes]:
    """The units of each stratum; without strata, all of them."""
    if units.strata is None:
        return [np.arange(units.count)]
    order = np.argsort(units.strata, kind="stable")
    return np.split(order, np.cumsum(np.bincount(units.strata))[:-1])


def describe(units: Units) -> str:
    """Such as '48 clusters within 4 strata'."""
    plain = units.cluster is None or units.rows_as_clusters
    text = f"{units.counted} {units.noun if plain else 'clusters'}"
    return text if units.strata is None else f"{text} within {units.strata.max() + 1:,} strata"


def require_whole(name: str, value: Any, low: int, high: float) -> int:
    if isinstance(value, bool) or not (isinstance(value, Integral) and low <= int(value) <= high):
        raise BootjackError(
            f"⟦{name}⟧ must be a whole number from {low} to {high:,}, not {value!r}."
        )
    return int(value)
