"""What the terms are of, as columns by which to filter a summary."""

from collections.abc import Sequence

from bootjack.run.terms import Term


def in_summary(terms: Sequence[Term]) -> bool:
    """Whether a summary carries the columns. That of a plain comparison keeps to its numbers."""
    facets = (term.facets for term in terms)
    return any(each.segment or each.contrast not in (None, "difference") for each in facets)


def facet_columns(terms: Sequence[Term]) -> dict[str, list[str]]:
    """The columns that apply to any term, with "" for the other terms."""
    facets = [term.facets for term in terms]
    columns = {
        "group": [each.group or "" for each in facets],
        "contrast": [each.contrast or "" for each in facets],
        "segment": [", ".join(each.segment) for each in facets],
    }
    labels = [dict(zip(each.by, each.segment, strict=False)) for each in facets]
    for name in dict.fromkeys(name for own in labels if len(own) > 1 for name in own):
        columns[f"segment_{name}"] = [own.get(name, "") for own in labels]
    columns = {name: column for name, column in columns.items() if any(column)}
    return {"statistic": [t.facets.statistic or t.name for t in terms], **columns}
