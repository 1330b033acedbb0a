"""One term's line of a summary."""

from typing import NamedTuple


class Row(NamedTuple):
    """The summary's columns, then `at_extreme`: whether a limit is the outermost replicate."""

    estimate: float
    std_error: float
    conf_low: float
    conf_high: float
    bias: float
    method: str
    mc_error: float
    n_infinite: int
    n_undefined: int
    at_extreme: bool = False


COLUMNS = Row._fields[:-1]
