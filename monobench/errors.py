"""The errors that are shown without a traceback, and help in wording them."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """Something the user can put right. The message names the cause; the command exits 2."""


class ContractError(RuntimeError):
    """A plugin broke a rule of its contract. The message names the rule."""


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest valid spelling, or lists some when none is near."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    if nearest := difflib.get_close_matches(name.casefold(), by_folded, n=1):
        return f"Did you mean {by_folded[nearest[0]]!r}?"
    names = list(by_folded.values())
    if not names:
        return "There are none to choose from."
    return f"Choose from: {', '.join(names[:20])}{', ...' if len(names) > 20 else '.'}"


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"


@contextmanager
def located(place: object) -> Iterator[None]:
    """Say where in the user's input an InputError arose."""
    try:
        yield
    except InputError as error:
        error.args = (f"{place}: {error}",)
        raise
