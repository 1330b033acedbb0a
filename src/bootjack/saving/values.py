"""The arguments of a call as JSON values, and back.

Scalars stand for themselves. The rest are {"list": [...]}, {"dict": {...}}, {"object": name,
"arguments": {...}} for one of our schemes or statistics, {"call": name, "arguments": {...}} for a
fit, and {"omitted": what} for anything that holds code or could hold a value for each row.
"""

import dataclasses
import hashlib
import inspect
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from bootjack import schemes, stats
from bootjack.run.provenance import Call, Public
from bootjack.stats.declaration import is_names


def makers() -> dict[str, Callable[..., Any]]:
    """All that a file can cause to be called to make an argument, by its name after `bj.`."""
    return {
        f"{prefix}.{name}": getattr(module, name)
        for prefix, module in (("schemes", schemes), ("stats", stats))
        for name in module.__all__
        if name not in ("Scheme", "Statistic")
    }


def encode_call(call: Call) -> Call:
    """Without the arguments that were not given."""
    given = {key: each for key, each in call.arguments.items() if each is not None}
    if "statistic" in given:
        given["statistic"] = _statistics(given["statistic"])
    named = {key: encode(each) for key, each in given.items()}
    return Call(call.name, {k: v for k, v in named.items() if (k, v) != ("missing", "drop")})


def _statistics(named: Sequence[tuple[str | None, Any]]) -> Any:
    """One statistic, a list of them, or a dict if they have names."""
    if named[0][0] is not None:
        return Public({str(name): each for name, each in named})
    return named[0][1] if len(named) == 1 else Public([each for _, each in named])


def encode(value: Any) -> Any:
    if isinstance(value, np.str_ | np.number | np.bool_):
        value = value.item()
    if value is None or type(value) in (str, int, bool):
        return value
    if type(value) is float and math.isfinite(value):
        return value
    match value:
        case Public(Mapping() as named):
            return {"dict": {name: encode(each) for name, each in named.items()}}
        case Public(items):
            return {"list": [*map(encode, items)]}
        case Call():
            return {"call": value.name, "arguments": encode_call(value).arguments}
        case schemes.Scheme():
            return _scheme(value)
        case stats.Statistic():
            return _statistic(value)
    return _omitted(value)


def _scheme(scheme: Any) -> Any:
    name = f"schemes.{type(scheme).__name__}"
    if makers().get(name) is not type(scheme):
        return _omitted(scheme)
    given = {field: getattr(scheme, field.name) for field in dataclasses.fields(scheme)}
    arguments = {
        field.name: encode(Public(value) if value is scheme.columns_read else value)
        for field, value in given.items()
        if encode(value) != field.default
    }
    return {"object": name, "arguments": arguments} if arguments else scheme.name


def _statistic(statistic: stats.Statistic) -> Any:
    name, columns, arguments = f"stats.{statistic.name}", iter(statistic.columns), {}
    for key, parameter in inspect.signature(makers()[name]).parameters.items():
        option = parameter.kind is parameter.KEYWORD_ONLY
        value = getattr(statistic, key) if option else next(columns)
        if key == "q":
            arguments[key] = value[0] if len(value) == 1 else {"list": list(value)}
        elif option and isinstance(value, tuple):  # of columns
            if value:
                arguments[key] = encode(value[0] if len(value) == 1 else Public(value))
        elif value is not None:
            arguments[key] = encode(_of_columns(value))
    return {"object": name, "arguments": arguments} if arguments else statistic.name


def _of_columns(value: Any) -> Any:
    """A list or dict of columns' names is no data."""
    named = isinstance(value, Mapping) and is_names([*value.values()])
    if named:
        return Public({str(label): name for label, name in value.items()})
    return Public(value) if is_names(value) else value


class Omitted(dict[str, str]):
    """What a file says of a value that it leaves out. A report may still give its `code`."""

    code = "..."

    def __init__(self, value: Any, **said: str) -> None:
        super().__init__(said)
        self.value = value


def _omitted(value: Any) -> Omitted:
    """A function gets a hash of its code, by which a checkpoint sees that it was edited."""
    code = getattr(value, "__code__", None)
    if code is None:
        return Omitted(value, omitted="your own object" if callable(value) else "values")
    constants = [each for each in code.co_consts if isinstance(each, int | float | str)]
    digest = hashlib.sha256(code.co_code + ascii([constants, code.co_names]).encode())
    return Omitted(value, omitted="your own function", hash=digest.hexdigest()[:16])


def within(value: Any) -> list[Any]:
    """The items or arguments of an encoded value."""
    match value:
        case {"list": list(items)}:
            return items
        case {"dict": dict(named)} | {"arguments": dict(named)}:
            return list(named.values())
    return []


def parts(value: Any) -> Iterator[Any]:
    """An encoded value, and every one within it."""
    yield value
    for each in within(value):
        yield from parts(each)


def omits(value: Any) -> bool:
    """Whether any part of an encoded value was left out."""
    return any(isinstance(part, dict) and "omitted" in part for part in parts(value))


def decode(value: Any, fit: Callable[[str, dict[str, Any]], Any]) -> Any:
    """Undo `encode`, for a value that `as_python` accepts and that omits nothing."""
    match value:
        case {"list": items}:
            return [decode(each, fit) for each in items]
        case {"dict": named}:
            return {name: decode(each, fit) for name, each in named.items()}
        case {"object": name, "arguments": named}:
            return makers()[name](**decode({"dict": named}, fit))
        case {"call": name, "arguments": named}:
            return fit(name, decode({"dict": named}, fit))
    return value


def as_python(value: Any) -> str:
    """An encoded value as source code, with `...` for what was omitted; or a ValueError."""
    match value:
        case {"omitted": str()}:
            return getattr(value, "code", "...")
        case dict() if len(value) != 1 + ("arguments" in value):
            pass  # it could be checked as one kind of value, and read as another
        case None | str() | int() | float():
            return repr(value)
        case {"list": list(items)}:
            return f"[{', '.join(map(as_python, items))}]"
        case {"dict": dict(named)}:
            return "{" + ", ".join(f"{k!r}: {as_python(each)}" for k, each in named.items()) + "}"
        case {"object": str(name), "arguments": dict(named)} if name in makers():
            return f"bj.{name}({', '.join(keywords(named))})"
        case {"call": str(name), "arguments": dict(named)}:
            return call_as_python("bj", name, named)
    raise ValueError(f"{value!r:.40} is not an argument")


def call_as_python(receiver: str, name: str, arguments: Mapping[str, Any]) -> str:
    """A function's formula goes before the data, and its statistic after."""
    named, leading = dict(arguments), []
    if receiver == "bj" and "formula" in named:
        leading = [as_python(named.pop("formula")), "data"]
    elif receiver == "bj" and "statistic" in named:
        leading = ["data", as_python(named.pop("statistic"))]
    return f"{receiver}.{name}({', '.join([*leading, *keywords(named)])})"


def keywords(named: Mapping[str, Any]) -> list[str]:
    """Encoded keyword arguments as source code."""
    if not all(name.isidentifier() for name in named):
        raise ValueError("an argument has no proper name")
    return [f"{name}={as_python(value)}" for name, value in named.items()]
