"""SHIM"""

from bootjack.stats.functions.selector import Selector as Selector
