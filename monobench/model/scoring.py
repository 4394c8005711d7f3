"""A file of rows, written out again with predictions."""

from pathlib import Path
from typing import Any

from monobench.data.names import fold
from monobench.data.reading import read_table
from monobench.errors import InputError, located
from monobench.files import csv_text
from monobench.model.trained import TrainedModel

COLUMN = "prediction"


def score_file(model: TrainedModel, path: Path, **reading: Any) -> str:
    """CSV text. Columns that the model does not use stay as the file has them."""
    encoding = model.encoding
    frame = read_table(
        path, encoding.columns, as_text=True, numeric=encoding.numeric_columns, **reading
    )
    with located(path):
        if COLUMN in map(fold, frame.columns):
            raise InputError(f"The table already has a column {COLUMN!r}. Rename it.")
        return csv_text(frame.assign(**{COLUMN: model.predict(frame)}))
