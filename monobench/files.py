"""Writing files so that a crash leaves the old one or the new one, and text stays text."""

import contextlib
import os
from pathlib import Path
from typing import TYPE_CHECKING

from monobench.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

PARTIAL_SUFFIX = ".monobench-partial"

# Spreadsheets run a cell that starts like this, unless it is a plain number such as -1,5.
_FORMULA = r"^(?:[=@\t\r]|[+-](?:.*[^\d.,eE]|[eE]))"


def write_atomically(path: Path, content: bytes | str) -> None:
    partial = path.with_name(f"{path.name}.{os.getpid()}{PARTIAL_SUFFIX}")
    try:
        with partial.open("wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        with contextlib.suppress(OSError):
            partial.unlink()
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error


def csv_text(frame: "pd.DataFrame") -> str:
    return str(without_formulas(frame).to_csv(index=False, lineterminator="\n"))


def without_formulas(frame: "pd.DataFrame") -> "pd.DataFrame":
    """Numbers and text, with an apostrophe before any text that a spreadsheet would run."""
    safe = frame.set_axis(_as_text(frame.columns.to_series()).tolist(), axis="columns")
    for position, dtype in enumerate(frame.dtypes):
        if dtype.kind not in "biuf":
            safe.isetitem(position, _as_text(frame.iloc[:, position]))
    return safe


def _as_text(column: "pd.Series") -> "pd.Series":
    text = column.astype("str")
    return text.mask(text.str.contains(_FORMULA), "'" + text)


def relative_path(file: Path, folder: Path) -> str:
    """`file` as a benchmark file saved in `folder` should name it."""
    whole = file.parent.resolve() / file.name
    try:
        return Path(os.path.relpath(whole, folder.resolve())).as_posix()
    except ValueError:  # on another Windows drive
        return whole.as_posix()
