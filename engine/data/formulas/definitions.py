"""From the options' formulas, descriptions, units and valid ranges to a plant's tags."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter

from tuyere.engine.core.errors import InputError
from tuyere.engine.core.read_options import ReadOptions, TagDetails
from tuyere.engine.core.record import Tag, TagList
from tuyere.engine.data.errors import UnreadableFileError
from tuyere.engine.data.formulas.calculator import about_formula
from tuyere.engine.data.formulas.formula import parse_formula, renamed
from tuyere.engine.data.names import BRACKETED, find, fold, listed

MOST_FORMULAS, LONGEST_NAME = 200, 200


def formulas_of(options: ReadOptions) -> dict[str, str]:
    """Each calculated tag's formula by its name, as typed."""
    if isinstance(options.calc, str) or len(options.calc) > MOST_FORMULAS:
        raise UnreadableFileError(f"Give a list of up to {MOST_FORMULAS} calculated tags.", "calc")
    formulas: dict[str, str] = {}
    for definition in options.calc:
        name, equals, formula = (part.strip() for part in definition.partition("="))
        name = name[1:-1].strip() if name[:1] + name[-1:] == "[]" else name
        if not (name and equals) or len(name) > LONGEST_NAME or {"[", "]"} & set(name):
            raise UnreadableFileError(
                f"'{definition[:80]}' is not NAME = FORMULA, with a short name that has no square "
                'brackets. Write it like "Ratio = [A] / [B]".',
                "calc",
            )
        if fold(name) in map(fold, formulas):
            raise UnreadableFileError(f"Two calculated tags are named '{name}'.", "calc")
        formulas[name] = formula
    return formulas


def defined_tags(
    tags: TagList, qualities: Sequence[str], options: ReadOptions, unused: Collection[str] = ()
) -> TagList:
    """The tags with the options' calculated ones in place of any former, and with their details.

    Each calculated tag follows those that it uses. `unused` are the file's other columns.
    """
    own = {tag.name: tag for tag in tags.tags if not tag.formula}
    formulas, stamped = formulas_of(options), tags.clock.stamped
    taken, names = set(map(fold, (*own, *qualities, *unused))), [*own, *qualities, *formulas]
    for name, formula in formulas.items():
        if fold(name) in taken:
            raise UnreadableFileError(
                f"There is a column named '{name}' already. Give the calculated tag another name.",
                "calc",
            )
        with about_formula(name):
            parse_formula(formula, stamped)
            formulas[name] = renamed(formula, lambda typed: _meant(typed, names))
    ignored = set(map(fold, options.ignore))
    for name in _in_order_of_use(formulas, stamped):
        parsed = parse_formula(formulas[name], stamped)
        # Plain arithmetic on lab results gives a lab result, which is screened like one.
        of_labs = all(used in qualities or own[used].kind == "lab" for used in parsed.tags)
        tag = Tag(name, kind="lab" if of_labs and parsed.is_arithmetic else "measured")
        own[name] = replace(tag, formula=formulas[name], used=fold(name) not in ignored)
    own = {name: replace(tag, description="", valid=(None, None)) for name, tag in own.items()}
    for details in options.tag_details:
        if details.name in qualities:
            raise UnreadableFileError(
                f"'{details.name}' is a quality, not a tag. Give its range with --bounds.",
                "tag_details",
            )
        name = find(details.name, [*own, *unused], "tag", "tag_details")
        if name in own:
            own[name] = _with_details(own[name], details)
    return replace(tags, tags=tuple(own.values()))


def _meant(typed: str, names: Sequence[str]) -> str:
    """The one tag that a formula means. Its unit may be left off, unless that leaves doubt."""
    if typed in names:
        return typed
    alike = [name for name in names if fold(name) == fold(typed)]
    alike = alike or [name for name in names if fold(BRACKETED.sub("", name)) == fold(typed)]
    if alike[1:]:
        raise InputError(f"[{typed}] may be any of {listed(alike)}. Write its whole name.")
    return find(typed, names, "tag")


def _in_order_of_use(formulas: dict[str, str], stamped: bool) -> list[str]:
    uses = {name: parse_formula(formula, stamped).tags for name, formula in formulas.items()}
    sorter = TopologicalSorter[str](dict.fromkeys(formulas, ()))  # keeps the order otherwise
    for name, used in uses.items():
        sorter.add(name, *(other for other in used if other in formulas))
    try:
        return list(sorter.static_order())
    except CycleError as error:
        first, *through, _ = error.args[1]
        way = f", by way of {listed(through)}" if through else ""
        raise UnreadableFileError(f"The formula of '{first}' uses itself{way}.", "calc") from None


def _with_details(tag: Tag, details: TagDetails) -> Tag:
    low, high = details.valid
    if low is not None and high is not None and not low < high:
        raise UnreadableFileError(
            f"The valid range of '{tag.name}' must begin below its end.", "tag_details"
        )
    return replace(
        tag,
        description=details.description or tag.description,
        unit=details.unit or tag.unit,
        valid=tag.valid if details.valid == (None, None) else (low, high),
    )
