"""The user's own file."""

from pathlib import Path
from typing import Literal

import monobench
from monobench import Split, Table
from monobench_plugins.datasets.parts import SEEDED_SPLIT


def table(
    *,
    path: Path,
    target: str,
    increasing: list[str] | None = None,
    decreasing: list[str] | None = None,
    ordinal: dict[str, list[bool | int | float | str]] | None = None,
    categorical: list[str] | None = None,
    ignore: list[str] | None = None,
    positive: bool | int | float | str | None = None,
    split: Split = SEEDED_SPLIT,
    standardize_target: bool = True,
    decimal: Literal[".", ","] | None = None,
    day_first: bool | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
) -> Table:
    """Your own CSV, TSV, Parquet or Excel file."""
    increasing, decreasing, ordinal = increasing or [], decreasing or [], ordinal or {}
    categorical, ignore = categorical or [], ignore or []
    groups = [] if split.group is None else [split.group]
    frame = monobench.read_table(
        path,
        [target, *increasing, *decreasing],
        as_text=[*ordinal, *categorical, *ignore, *groups],
        decimal=decimal,
        day_first=day_first,
        sheet=sheet,
        encoding=encoding,
    )
    return Table(
        frame,
        target=target,
        increasing=increasing,
        decreasing=decreasing,
        ordinal=ordinal,
        categorical=categorical,
        ignore=ignore,
        positive=positive,
        split=split,
        standardize_target=standardize_target,
        source=Path(path).name,
    )
