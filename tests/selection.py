"""Rows chosen as a statistic or a model would choose them."""

from bootjack.data.frames import as_source
from bootjack.data.rows import keep_rows, resolve_options
from bootjack.data.specs import resolve


def select_rows(data, *, numbers=(), labels=(), every_column=False, missing="drop", **options):
    source = as_source(data)
    quantities = [resolve(spec, source, "number") for spec in numbers]
    quantities += [resolve(spec, source, "label") for spec in labels]
    if every_column:
        quantities += [resolve(name, source, "untouched") for name in source.names]
    elif len(source.names) == 1 and not quantities:
        quantities = [resolve(None, source, "label")]
    return keep_rows(source, quantities, resolve_options(source, options), missing)
