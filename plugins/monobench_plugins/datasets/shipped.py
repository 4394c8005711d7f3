"""Three small real tables that need no download. tables/CREDITS.md says where they come from."""

from importlib.resources import files
from typing import TYPE_CHECKING

from monobench import Split, Table
from monobench_plugins.datasets.parts import SEEDED_SPLIT

if TYPE_CHECKING:
    import pandas as pd


def credit(*, split: Split = SEEDED_SPLIT) -> Table:
    """Whether a loan goes bad: 4,454 applicants, with categories and gaps."""
    return Table(
        _read("credit.csv"),
        target="Status",
        positive="bad",
        increasing=["Debt", "Amount", "Expenses", "Records"],
        decreasing=["Income", "Assets", "Seniority"],
        ordinal={"Records": ["no", "yes"]},
        split=split,
        source="Lluís A. Belanche Muñoz and Gaston Sanchez; credit_data in the R package modeldata",
        licence="MIT",
    )


def concrete(*, split: Split = SEEDED_SPLIT) -> Table:
    """The compressive strength of 1,030 concrete samples."""
    return Table(
        _read("concrete.csv"),
        target="compressive_strength",
        increasing=["cement", "age"],
        decreasing=["water"],
        split=split,
        source="I. Yeh (2006); concrete in the R package modeldata",
        licence="MIT",
    )


def auto_mpg(*, split: Split = SEEDED_SPLIT) -> Table:
    """Miles per gallon of 392 cars."""
    return Table(
        _read("auto-mpg.csv"),
        target="mpg",
        decreasing=["displacement", "horsepower", "weight"],
        categorical=["origin"],  # 1 to 3 are codes for regions
        split=split,
        source="StatLib, Carnegie Mellon University; Auto in the R package ISLR",
        licence="GPL-2",
    )


def _read(name: str) -> "pd.DataFrame":
    import pandas as pd

    with (files(__package__) / "tables" / name).open("rb") as file:
        return pd.read_csv(file)
