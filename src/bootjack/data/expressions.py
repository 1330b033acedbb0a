"""Python expressions of columns, such as log(x + 1), with state that is learnt once.

Column names never enter code. Each use of a column is replaced by a numbered slot, so a column
may be called anything, `log` and `np` included.
"""

import ast
import builtins
import copy
import functools
import inspect
import keyword
import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from types import CodeType
from typing import Any

import numpy as np
import pandas as pd

from bootjack.data.columns import Role, Values, find_column, is_numbers
from bootjack.data.limits import MAX_DEGREE, require_room
from bootjack.errors import BootjackError, listing, unknown
from bootjack.interrupt import uninterrupted

State = dict[int, Any]  # what each call in an expression learnt from the fitted data

_QUOTED = re.compile(r"""("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')|`([^`]+)`""")
_HIDDEN = re.compile(r"_column_((?:[0-9a-f]{2})*)_")
_LOGICAL = (ast.BitAnd, ast.BitOr, ast.Invert)
_ABOUT_GAPS = {
    *("isna", "isnull", "notna", "notnull", "isnan", "isnat", "isfinite"),
    *("fillna", "ffill", "bfill", "interpolate", "combine_first", "nan_to_num", "fmax", "fmin"),
}


def hide(name: str) -> str:
    """A column's name as harmless code: itself if it is plain, and otherwise in hexadecimal."""
    plain = all(part.isidentifier() and not keyword.iskeyword(part) for part in name.split("."))
    if plain and unicodedata.is_normalized("NFKC", name) and not _HIDDEN.search(name):
        return name
    return f"_column_{name.encode(errors='surrogatepass').hex()}_"


def hide_quoted(text: str) -> str:
    """Hide each name that is in backticks."""
    return _QUOTED.sub(lambda match: match[1] or hide(match[2]), text)


def reveal(text: str, quote: str = "") -> str:
    return _HIDDEN.sub(
        lambda match: quote + bytes.fromhex(match[1]).decode(errors="surrogatepass") + quote, text
    )


@dataclass(frozen=True)
class Categories:
    """What C(...) returns in a formula: values to be coded as a factor, and how."""

    data: Any
    contrasts: Any = None
    levels: Sequence[Any] | None = None

    def ordered(self, name: str, found: list[Any]) -> list[Any]:
        """The levels that occur, in the order of levels=."""
        if self.levels is None:
            return found
        if not pd.api.types.is_list_like(self.levels):
            raise BootjackError(f"In {name!r}, levels= takes a list, such as ['low', 'high'].")
        if extra := [level for level in found if level not in self.levels]:
            raise BootjackError(f"{name!r} leaves out {listing(extra)}. Add that to levels=.")
        return [level for level in dict.fromkeys(self.levels) if level in found]

    def base_first(self, name: str, found: list[Any]) -> list[Any]:
        """The same for labels that are no term of a model, where a coding can only set the base."""
        levels = self.ordered(name, found)
        if self.contrasts is None:
            return levels
        coding = self.contrasts() if isinstance(self.contrasts, type) else self.contrasts
        if not isinstance(coding, functions()["contr"].treatment):
            raise BootjackError(
                f"{name!r} has contrasts that apply only to a model's terms. Leave them out, or "
                "name a base with Treatment('level')."
            )
        try:
            others = list(coding.get_coding_column_names(levels, reduced_rank=True))
        except ValueError:
            raise unknown(f"base of {name!r}:", coding.base, levels) from None
        return [level for level in levels if level not in others] + others


@functools.cache
def functions() -> dict[str, Any]:
    """What an expression sees besides the columns."""
    with uninterrupted():
        from formulaic.transforms import TRANSFORMS

    numeric = ["sqrt", "abs", "log1p", "expm1", "sin", "cos", "tan", "floor", "ceil", "round"]
    plain = ["bool", "float", "int", "len", "list", "max", "min", "range", "str"]
    # A lag would reach across dropped rows, and hashing merges levels.
    known = {name: each for name, each in TRANSFORMS.items() if name not in ("lag", "hashed")}
    known |= {name: getattr(np, name) for name in numeric}
    return known | {name: getattr(builtins, name) for name in plain} | {"C": Categories}


@dataclass(frozen=True)
class Input:
    """One use of a column in an expression."""

    column: str
    role: Role = "either"
    exact: bool = False  # whole numbers and booleans stay so; otherwise they become float64


@dataclass(frozen=True)
class Expression:
    """A column, or code that computes one."""

    name: str
    inputs: tuple[Input, ...]
    code: str | None = None  # None for a bare column
    rowwise: bool = True  # whether its form alone shows that, summaries apart, no row sees another
    about_gaps: bool = False  # whether it tests for missing values or fills them
    combines: bool = False  # whether it ends in an operator with columns on both sides

    def evaluate(self, columns: Sequence[Values], state: State, *, learn: bool) -> Any:
        """The value, given those of the inputs. With `learn`, knots and means go into `state`."""
        if self.code is None:
            return columns[0]
        slots = [_operand(*pair) for pair in zip(columns, self.inputs, strict=True)]
        call = functools.partial(_call, state if learn else copy.deepcopy(state), learn, slots)
        scope = {"__builtins__": {}, "_slots": slots, "_call": call, **functions()}
        try:
            with np.errstate(all="ignore"):
                return eval(_compiled(self.code), scope)
        except BootjackError:
            raise
        except Exception as error:  # the expression is the user's, and so is its failure
            pairs = zip(self.inputs, columns, strict=True)
            text = [each.column for each, values in pairs if not is_numbers(values)]
            hint = f" Note that {listing(dict.fromkeys(text))} does not hold numbers." * bool(text)
            if not text and re.search(r"\.dt\b", self.code):
                hint = (
                    " Numbers such as 19820103, or a spreadsheet's count of days such as 29954, "
                    "are not dates. Format the cells as dates, or write them as in 1982-01-03."
                )
            raise BootjackError(f"Cannot compute {self.name!r}: {error}.{hint}") from error


@functools.lru_cache(maxsize=1024)
def _compiled(code: str) -> CodeType:
    return compile(code, "<formula>", "eval")


def _operand(values: Values, use: Input) -> pd.Series:
    if is_numbers(values) and not use.exact:
        values = values.astype(float, copy=False)
    elif is_numbers(values) and values.dtype.kind in "iu" and values.dtype.itemsize < 8:
        values = values.astype(np.int64)
    return pd.Series(values, copy=False)


def _call(
    state: State,
    learn: bool,
    slots: list[pd.Series],
    key: int,
    function: Callable[..., Any],
    /,
    *args: Any,
    **options: Any,
) -> Any:
    """Make a call so that new data get the fitted data's knots, and summaries such as x.mean()."""
    if getattr(function, "__is_stateful_transform__", False):
        given = inspect.signature(function).bind(*args, **options).arguments
        if learn:
            _require_modest_basis(function, given, args[0])
        elif function is functions()["bs"] and "extrapolation" not in given:
            options["extrapolation"] = "extend"
        return function(*args, **options, _state=state.setdefault(key, {}))
    if key in state:
        return state[key]
    result = function(*args, **options)
    summary = isinstance(result, np.ndarray | pd.Series) and result.shape[:1] != slots[0].shape
    if learn and (summary or pd.api.types.is_scalar(result)):
        state[key] = result
    return result


def _require_modest_basis(function: Any, given: dict[str, Any], x: Any) -> None:
    degree, knots = given.get("degree", 1), given.get("knots")
    if degree > MAX_DEGREE:
        raise BootjackError(f"A degree of {degree:,} is over the limit of {MAX_DEGREE}. Lower it.")
    width = given.get("df") or degree + (0 if knots is None else len(knots))
    require_room(len(x), width, "A spline or polynomial")
    if function is functions()["poly"] and degree >= len(pd.unique(np.asarray(x))):
        raise BootjackError(f"poly() of degree {degree} needs more distinct values. Lower it.")


def column_expression(name: str, names: Sequence[str], role: Role = "either") -> Expression:
    if (column := find_column(name, names)) is None:
        raise unknown("column", name, names)
    return Expression(name, (Input(column, role),))


def parse_spec(text: str, names: tuple[str, ...], role: Role) -> Expression:
    """Read a column's name, or else an expression. `role` is what a bare column is needed as."""
    if find_column(text, names) is not None:
        return column_expression(text, names, role)
    return parse_code(hide_quoted(text).strip(), names, role)


@functools.lru_cache(maxsize=1024)
def parse_code(text: str, names: tuple[str, ...], role: Role = "either") -> Expression:
    """Read an expression whose quoted names are hidden."""
    try:
        tree = ast.parse(text, mode="eval")
    except (SyntaxError, ValueError, RecursionError):
        raise unknown("column", reveal(text), names) from None
    name = reveal(ast.unparse(tree), "`")
    rewriter = _Rewriter(names)
    if (column := rewriter.column_of(tree.body)) is not None:
        return column_expression(column, names, role)
    sides = (tree.body.left, tree.body.right) if isinstance(tree.body, ast.BinOp) else ()
    combines = bool(sides) and all(any(map(rewriter.column_of, ast.walk(s))) for s in sides)
    tree = rewriter.visit(tree)
    if not rewriter.inputs:
        raise unknown("column", reveal(text), names)
    nodes = list(ast.walk(tree))
    return Expression(
        name,
        tuple(rewriter.inputs),
        ast.unparse(tree),
        rowwise=all(map(_stays_in_its_row, nodes)),
        about_gaps=any(isinstance(n, ast.Attribute) and n.attr in _ABOUT_GAPS for n in nodes),
        combines=combines,
    )


def _stays_in_its_row(node: ast.AST) -> bool:
    match node:
        case ast.Attribute(ast.Name("np"), name):
            return isinstance(each := getattr(np, name, None), np.ufunc) and not each.signature
        case ast.Attribute(ast.Name("contr")) | ast.Subscript(ast.Name("_slots")):
            return True
        case ast.Attribute() | ast.Subscript() | ast.MatMult() | ast.Name("range"):
            return False
    return True


def _is_text(node: ast.AST | None) -> bool:
    """Whether this is text as written, or a collection or dict of it."""
    if isinstance(node, ast.Constant):
        return isinstance(node.value, str)
    return any(map(_is_text, getattr(node, "elts", getattr(node, "keys", ()))))


class _Rewriter(ast.NodeTransformer):
    """Turns columns into slots, and sends every call through `_call`."""

    def __init__(self, names: tuple[str, ...]) -> None:
        self.names = names
        # Python normalises identifiers: the micro sign becomes a Greek mu.
        self.columns = {unicodedata.normalize("NFKC", name): name for name in names}
        self.columns |= {hide(name): name for name in names}
        self.inputs: list[Input] = []
        self.calls = 0
        self.in_factor = False

    def column_of(self, node: ast.AST) -> str | None:
        if isinstance(node, ast.Name | ast.Attribute):
            text = ast.unparse(node)
            if text in self.columns or text in functions():
                return self.columns.get(text)
            return find_column(reveal(text), self.names)
        return None

    def slot(self, column: str, role: Role = "operand", *, exact: bool = False) -> ast.expr:
        self.inputs.append(Input(column, role, exact or self.in_factor))
        return ast.parse(f"_slots[{len(self.inputs) - 1}]", mode="eval").body

    def operand(self, node: ast.expr, operator: ast.AST) -> ast.expr:
        column = self.column_of(node)
        if isinstance(operator, _LOGICAL):
            return self.visit(node) if column is None else self.slot(column, exact=True)
        if isinstance(node, ast.Compare) or isinstance(getattr(node, "op", None), _LOGICAL):
            return ast.BinOp(ast.Constant(1), ast.Mult(), self.visit(node))  # True + True is 2
        return self.visit(node)

    def visit_Name(self, node: ast.Name) -> ast.expr:
        if (column := self.column_of(node)) is not None:
            return self.slot(column)
        if node.id == "pd":
            raise BootjackError(
                "An expression has np but not pd. Compute it as a column of the data first; for "
                "bins that new data keep, write C(np.digitize(x, x.quantile([0.25, 0.5, 0.75])))."
            )
        if node.id not in functions():
            raise unknown("column", reveal(node.id), self.names)
        return node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        if (column := self.column_of(node)) is not None:
            return self.slot(column)
        if isinstance(node.value, ast.Name) and node.value.id in ("np", "contr"):
            return node
        if node.attr in ("str", "cat"):
            return ast.Attribute(self.read_as(node.value, "id"), node.attr, ast.Load())
        return self.generic_visit(node)

    def read_as(self, node: ast.expr, role: Role) -> ast.expr:
        column = self.column_of(node)
        return self.visit(node) if column is None else self.slot(column, role)

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        """A column that is matched against text shows its labels, not the codes behind them."""
        sides = [node.left, *node.comparators]
        labels = isinstance(node.ops[0], ast.Eq | ast.NotEq) and any(map(_is_text, sides))
        left, *others = (self.read_as(side, "either" if labels else "operand") for side in sides)
        return ast.Compare(left, node.ops, others)

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        if isinstance(node.op, ast.BitXor):
            raise BootjackError("In an expression, ^ is not a power. Write ** instead: I(x**2).")
        left = self.operand(node.left, node.op)
        return ast.BinOp(left, node.op, self.operand(node.right, node.op))

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.expr:
        return ast.UnaryOp(node.op, self.operand(node.operand, node.op))

    def visit_Call(self, node: ast.Call) -> ast.expr:
        name = node.func.id if isinstance(node.func, ast.Name) else None
        if name == "Q" and node.args and isinstance(node.args[0], ast.Constant):
            return self.slot(
                column_expression(str(node.args[0].value), self.names).inputs[0].column
            )
        if name == "offset":
            raise BootjackError("An offset is not a term. Pass it as ⟦offset=⟧ or ⟦exposure=⟧.")
        if name is not None and name not in functions():
            raise unknown("function", reveal(name), functions())
        function: ast.expr
        match node.func:
            case ast.Attribute(labels, "isin" | "map") if any(map(_is_text, node.args)):
                function = ast.Attribute(self.read_as(labels, "either"), node.func.attr, ast.Load())
            case _:
                function = node.func if name else self.visit(node.func)
        first = [self.factor(each) if name == "C" else self.visit(each) for each in node.args[:1]]
        args = [*first, *map(self.visit, node.args[1:])]
        self.calls += 1
        args = [ast.Constant(self.calls), function, *args]
        return ast.Call(ast.Name("_call", ast.Load()), args, list(map(self.visit, node.keywords)))

    def factor(self, node: ast.expr) -> ast.expr:
        outer, self.in_factor = self.in_factor, True
        node = self.read_as(node, "id")
        self.in_factor = outer
        return node
