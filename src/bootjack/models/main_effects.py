"""The levels of a design's factors, as functions of its coefficients."""

from collections import Counter

from bootjack.data.coding import Categorical
from bootjack.data.design import Design
from bootjack.run.terms import Levels


def main_effects(design: Design) -> list[Levels]:
    """Of each factor that is in no interaction, so that its levels have one order."""
    products, found = [factors for _, factors in design.layout.products], []
    uses = Counter(i for factors in products for i, _ in factors)
    for i, reduced in (factors[0] for factors in products if len(factors) == 1):
        coding, columns = design.layout.codings[i], design.factors[i].columns
        if isinstance(coding, Categorical) and uses[i] == 1:
            name = columns[0].name if len(columns) == 1 else coding.name
            names = tuple(f"{name}[{level}]" for level in coding.levels)
            terms = tuple(coding.names(reduced))
            found.append(Levels((coding.name, name), names, terms, coding.matrices[reduced]))
    return found
