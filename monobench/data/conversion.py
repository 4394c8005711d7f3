"""Turning a file's text into numbers and dates, in the notation that the file shows it uses."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from monobench.data import cells
from monobench.data.notation import DecimalMark, parse_dates, parse_numbers

Style = TypeVar("Style")

_MARKS: tuple[DecimalMark, DecimalMark] = (".", ",")
_ORDERS = (True, False)
_SAMPLE_ROWS = 1000


def convert_columns(
    frame: pd.DataFrame,
    positions: Iterable[int],
    *,
    decimal: DecimalMark | None,
    day_first: bool | None,
    prefers_point: bool,
) -> None:
    """Convert, in place, those of the columns that hold numbers or dates.

    A column is read in the style given, or else the one that it shows, or else the one that all
    the other columns show. Stray words stay as they are, for whoever uses the column to refuse.
    """
    marks: dict[int, DecimalMark | None] = {}
    orders: dict[int, bool | None] = {}
    for position in positions:
        text = _written_cells(frame.iloc[:, position])
        kind = cells.kind_of(text)
        if kind == "number":
            marks[position] = decimal or _decimal_shown(text)
        elif kind == "date":
            is_given = day_first is not None
            orders[position] = day_first if is_given else _shown(text, parse_dates, _ORDERS)
        elif frame.iloc[:, position].dtype == object:
            frame.isetitem(position, frame.iloc[:, position].infer_objects())

    for position, mark in _fill_from_others(marks).items():
        text = _written_cells(frame.iloc[:, position])
        if mark is None:
            doubtful = text[text.str.contains("," if prefers_point else "[.,]")]
            advice = 'Set `decimal` to "." or ",", whichever is the decimal mark.'
            _refuse_ambiguous(doubtful, parse_numbers, _MARKS, advice)
        _store(frame, position, text, pd.Series(parse_numbers(text, mark or "."), text.index))
    for position, order in _fill_from_others(orders).items():
        text = _written_cells(frame.iloc[:, position])
        if order is None:
            advice = "Set `day_first` to true if the day comes before the month, or else to false."
            _refuse_ambiguous(text, parse_dates, _ORDERS, advice)
        _store(frame, position, text, parse_dates(text, order))


def _written_cells(column: pd.Series) -> pd.Series:
    """The cells that are text. A file's own numbers and dates need no reading."""
    if column.dtype == object:
        column = column[column.map(lambda cell: isinstance(cell, str)).astype(bool)]
    elif not isinstance(column.dtype, pd.StringDtype):
        column = column.iloc[:0]
    return cells.to_text(column)


def _decimal_shown(text: pd.Series) -> DecimalMark | None:
    return _shown(text.head(_SAMPLE_ROWS), parse_numbers, _MARKS) or _shown(
        text[text.str.contains("[.,]")], parse_numbers, _MARKS
    )


def _shown(
    text: pd.Series, parse: Callable[[pd.Series, Style], Any], styles: tuple[Style, Style]
) -> Style | None:
    """The style that can read more cells than the other, if one can."""
    first, second = (pd.notna(parse(text, style)).sum() for style in styles)
    if first == second:
        return None
    return styles[0] if first > second else styles[1]


def _fill_from_others(styles: dict[int, Style | None]) -> dict[int, Style | None]:
    shown = set(styles.values()) - {None}
    return dict.fromkeys(styles, shown.pop()) if len(shown) == 1 else styles


def _refuse_ambiguous(
    text: pd.Series,
    parse: Callable[[pd.Series, Style], Any],
    styles: tuple[Style, Style],
    advice: str,
) -> None:
    first, second = (parse(text, style) for style in styles)
    differs = (first != second) & (pd.notna(first) | pd.notna(second))
    cells.refuse(text, np.asarray(differs), f"can be read in two ways. {advice}")


def _store(frame: pd.DataFrame, position: int, text: pd.Series, values: pd.Series) -> None:
    unread = text[values.isna()]
    strays = unread[~cells.is_gap(unread)]
    if len(text) < len(frame) or len(strays):
        mixed = frame.iloc[:, position].astype(object)
        mixed.loc[text.index] = values.astype(object).where(values.notna(), None)
        mixed.loc[strays.index] = strays
        values = mixed.infer_objects()
    elif values.dtype.kind == "f" and cells.are_whole(values.to_numpy()):
        values = values.astype(np.int64)
    frame.isetitem(position, values)
