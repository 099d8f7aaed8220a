"""A formula as typed, checked and put in the form that the restricted evaluator takes."""

import ast
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import lru_cache

from tuyere.engine.core.errors import InputError
from tuyere.engine.core.numbers import parse_duration
from tuyere.engine.core.record import Tag
from tuyere.engine.data.formulas.functions import FUNCTIONS, OPERATORS, OTHER_NAMES

MOST_CHARACTERS, MOST_PARTS = 4000, 200
"""A part is a tag, number, word or sign. Formulas have no loops, so these bound the work too."""
LONGEST_SPAN, LONGEST_SPAN_ROWS = 31 * 86400.0, 50_000.0
"""Of a delay or an average. A live project keeps so many rows at hand."""

TAG = re.compile(r"\[((?:[^\[\]]|\[[^\[\]]*\])*)\]")
"""A name in square brackets, which may itself hold a unit in them."""
_NUMBER = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)"
_UNIT = r"(?:s|sec|second|m|min|minute|h|hr|hour|d|day|row)s?(?![a-z(])"
_SPAN = rf"{_NUMBER}\s*{_UNIT}(?:\s*{_NUMBER}\s*{_UNIT})*"
_PART = re.compile(
    rf"(?P<tag>{TAG.pattern})|(?P<span>{_SPAN}|\"{_SPAN}\"|'{_SPAN}')"
    rf"|(?P<number>{_NUMBER}(?:e[-+]?[0-9]+)?)|(?P<word>[^\W\d]\w*)"
    r"|(?P<sign>\*\*|[<>=!]=|<>|[-+*/^<>=(),;−×÷≤≥≠])|(?P<other>\S)",
    re.IGNORECASE,
)
_SIGNS = {"^": "**", "=": "==", "<>": "!=", ";": ",", "−": "-", "×": "*", "÷": "/"}
_SIGNS |= {"≤": "<=", "≥": ">=", "≠": "!="}
_WORDS = "and", "or", "not"
_STRUCTURE = ast.Expression, ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.Compare, ast.Load


@dataclass(frozen=True, eq=False)
class Formula:
    """In the `tree`, `tag0`, `tag1`... stand for the `tags`, and `f_` begins a function's name.

    A call over time has one argument, and its length of time in `spans`. `reach` is at least as far
    as the formula looks back.
    """

    tree: ast.expr
    tags: tuple[str, ...]
    spans: dict[ast.Call, float]
    reach: float

    @property
    def is_arithmetic(self) -> bool:
        """Whether it has no condition, and no function over time."""
        conditions = ast.Compare, ast.BoolOp, ast.Not
        return not (self.spans or any(isinstance(node, conditions) for node in ast.walk(self.tree)))


@lru_cache(maxsize=1024)
def parse_formula(text: str, stamped: bool) -> Formula:
    """Raises `InputError`. Without a clock, lengths of time are numbers of rows."""
    parts = _parts(text)
    tags = tags_in(text)
    if not tags:
        raise InputError("It uses no tag. Put a tag's name in square brackets: [Feed flow].")
    source = " ".join(_translated(part, tags) for part in parts)
    try:
        whole = ast.parse(source, mode="eval")
    except SyntaxError:
        raise InputError(
            "It is not understood. Write it like [A] / [B] or if([A] > 5, [B], 0)."
        ) from None
    calls = [node for node in ast.walk(whole) if isinstance(node, ast.Call)]
    spans = {call: span for call in calls if (span := _take_span(call, stamped)) is not None}
    for node in ast.walk(whole):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            raise InputError(
                f"A length of time such as {node.value} stands alone, after the value in "
                "average, min, max, delay or change."
            )
        if not isinstance(node, (*_STRUCTURE, *OPERATORS, ast.Call, ast.Name, ast.Constant)):
            raise InputError("It has a comma or a sign out of place. Write decimals like 0.5.")
    reach = sum(FUNCTIONS[function_name(call)].reach(span) for call, span in spans.items())
    return Formula(whole.body, tags, spans, reach)


def tags_in(text: str) -> tuple[str, ...]:
    """The names in square brackets, each once."""
    return tuple(dict.fromkeys(TAG.findall(text[:MOST_CHARACTERS])))


def tags_needed(tags: Sequence[Tag], names: Collection[str]) -> tuple[str, ...]:
    """The named tags and all that they are calculated from, in the order of `tags`."""
    wanted = set(names)
    for tag in reversed(tags):  # a calculated tag follows those that it uses
        if tag.name in wanted:
            wanted.update(tags_in(tag.formula))
    return tuple(tag.name for tag in tags if tag.name in wanted)


def renamed(text: str, new_name: Callable[[str], str]) -> str:
    """The formula with each tag under its new name."""
    return TAG.sub(lambda found: f"[{new_name(found[1])}]", text)


def function_name(call: ast.Call) -> str:
    """The key in `FUNCTIONS`."""
    assert isinstance(call.func, ast.Name)
    return call.func.id.removeprefix("f_")


def _parts(text: str) -> list[re.Match[str]]:
    """The formula's parts, if each may follow the one before and all brackets are closed."""
    parts = list(_PART.finditer(text[:MOST_CHARACTERS]))
    if len(text) > MOST_CHARACTERS or len(parts) > MOST_PARTS:
        raise InputError(
            f"It is too long: the most is {MOST_PARTS} tags, numbers and signs, and "
            f"{MOST_CHARACTERS:,} characters. Split it into several calculated tags."
        )
    if not parts:
        raise InputError("It is empty. Write it like [A] / [B].")
    depth, after_value = 0, False
    for at, part in enumerate(parts):
        typed = part[0]
        is_function = _check_part(part, parts[at + 1][0] if parts[at + 1 :] else "")
        is_value = part.lastgroup in ("tag", "span", "number")
        begins_value = is_value or is_function or typed.lower() in ("(", "not")
        if after_value and begins_value:
            raise InputError(f"A sign such as * is missing before {typed}.")
        if not (after_value or begins_value or typed in "+-−"):
            raise InputError(f"A tag or a number is missing before '{typed}'.")
        depth += (typed == "(") - (typed == ")")
        if depth < 0:
            raise InputError("It has a ) without a (.")
        after_value = is_value or typed == ")"
    if not after_value:
        raise InputError(f"A tag or a number is missing after '{parts[-1][0]}'.")
    if depth:
        raise InputError("A ( is not closed.")
    return parts


def _check_part(part: re.Match[str], following: str) -> bool:
    """Refuse what formulas do not have. True for a function's name."""
    typed, word = part[0], part[0].lower()
    if part.lastgroup == "other":
        unpaired = {"[": "A [ is not closed.", "]": "It has a ] without a [."}
        raise InputError(unpaired.get(typed, f"The sign {typed} has no meaning in a formula."))
    if part.lastgroup != "word" or word in _WORDS:
        return False
    known = FUNCTIONS.get(OTHER_NAMES.get(word, word))
    if known and following != "(":
        raise InputError(f"'{typed}' is a function. Write it like {known.example}.")
    if not known and following != "(":
        raise InputError(f"'{typed}' is not understood. Put a tag's name in square brackets.")
    if not known:
        near = get_close_matches(word, FUNCTIONS, n=1)
        remedy = f"Did you mean {near[0]}?" if near else f"Choose from {', '.join(FUNCTIONS)}."
        raise InputError(f"There is no function named '{typed}'. {remedy}")
    return True


def _translated(part: re.Match[str], tags: tuple[str, ...]) -> str:
    """A part in Python's grammar. Nothing that was typed is passed on as it stands but a sign."""
    typed = part[0].lower()
    if part.lastgroup == "tag":
        return f"tag{tags.index(part[0][1:-1])}"
    if part.lastgroup == "span":
        return repr(typed.strip("\"'"))
    if part.lastgroup == "number":
        return repr(min(float(typed), 1e300))
    if part.lastgroup == "word" and typed not in _WORDS:
        return f"f_{OTHER_NAMES.get(typed, typed)}"
    return _SIGNS.get(typed, typed)


def _take_span(call: ast.Call, stamped: bool) -> float | None:
    """Check a call's arguments. If the second is a length of time, remove it and give it."""
    name = function_name(call)
    function, last = FUNCTIONS[name], call.args[-1]
    negative = isinstance(last, ast.UnaryOp) and isinstance(last.op, ast.USub)
    amount = last.operand if isinstance(last, ast.UnaryOp) and negative else last
    value = amount.value if isinstance(amount, ast.Constant) else None
    # min([A], 3) compares with a number, while average([A], 3) can only mean three rows.
    timed = isinstance(value, str) or (value is not None and name not in ("min", "max"))
    if not (function.over_time and len(call.args) == 2 and timed):
        if function.work is None or not function.least <= len(call.args) <= function.most:
            raise InputError(f"Write {name} like {function.example}.")
        return None
    if negative:
        raise InputError(f"The time in {name} cannot be negative: that would look into the future.")
    typed = value if isinstance(value, str) else format(value, ".12g")
    span = parse_duration(typed, stamped, f"In {name}, the time")
    if span > (LONGEST_SPAN if stamped else LONGEST_SPAN_ROWS):
        longest = f"{LONGEST_SPAN / 86400:g} days" if stamped else f"{LONGEST_SPAN_ROWS:,.0f} rows"
        raise InputError(f"The time in {name} can be {longest} at most.")
    del call.args[1]
    return span
