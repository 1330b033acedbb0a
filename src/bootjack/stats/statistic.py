"""SHIM"""

from bootjack import stats

BY_NAME = {n: getattr(stats, n)() for n in stats.__all__ if n not in ("Statistic", "quantile")}
