"""A schedule's graph."""

from xml.etree import ElementTree

import pandas as pd
from matplotlib.patches import FancyArrowPatch

import bootjack as bj

ROWS = bj.mechanisms.rows(pd.DataFrame({"a": [1, 2], "<$b^$": [3, 4]}))
WORLD = bj.Schedule({("a", "<$b^$"): ROWS}, t=lambda a: a, y=lambda t, a: t + a)


def drawn(world):
    ax = world.plot()
    arrows = sum(isinstance(each, FancyArrowPatch) for each in ax.patches)
    return [text.get_text() for text in ax.texts if text.get_text()], arrows


def test_setting_a_variable_cuts_the_arrows_into_it():
    assert drawn(WORLD) == (["a, <$b^$", "t", "y"], 3)
    assert drawn(WORLD.do(t=1).given(a=1)) == (["a, <$b^$", "do(t)", "y", "given a = 1"], 2)
    assert drawn(WORLD.do(t=lambda t: t + 1))[1] == 3


def test_a_notebook_gets_a_picture_unless_it_would_be_unreadable():
    assert ElementTree.fromstring(WORLD._repr_svg_()).tag.endswith("svg")
    assert bj.Schedule({f"x{k}": 1 for k in range(99)})._repr_svg_() is None
