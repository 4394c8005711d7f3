"""Numbers and lists as text."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from monobench.study.records import Scalar

MISSING = "\N{EN DASH}"
METRIC_NAMES = {"accuracy": "accuracy", "rmse": "RMSE"}


@dataclass(frozen=True)
class Style:
    """How one kind of number is written. Nothing but 0 is ever shown as 0."""

    digits: int  # significant
    percent: bool = False

    def __call__(self, value: float, *, signed: bool = False) -> str:
        sign = "+" if signed and value > 0 else ""
        return sign + self.beside(value, value) + "%" * self.percent

    def beside(self, value: float, mean: float) -> str:
        """`value`, without a unit, to as many decimals as `mean` gets."""
        if self.percent:
            value, mean = 100 * value, 100 * mean
        if value == 0 or not math.isfinite(value):
            return f"{abs(value):g}"
        if not 1e-4 <= abs(value) < 1e9:
            return f"{value:.{self.digits - 1}e}"
        decimals = self.digits - 1 - _exponent(max(abs(mean), abs(value)), self.digits)
        return f"{value:.{max(decimals, -_exponent(value, 1), 0)}f}"


def _exponent(value: float, digits: int) -> int:
    """The power of ten of `value` once it is rounded."""
    return int(f"{value:.{digits - 1}e}".partition("e")[2])


RATE = Style(2, percent=True)
AMOUNT = Style(3)
SCORES = {"accuracy": Style(4, percent=True), "rmse": Style(4)}
SCORE_GAPS = {"accuracy": Style(2, percent=True), "rmse": AMOUNT}


def percent(fraction: float) -> str:
    return f"{100 * fraction:g}%"


def scalar(value: Scalar | None, digits: int = 6) -> str:
    """A setting, or a value from the user's table."""
    if value is None:
        return MISSING
    if isinstance(value, float):
        return f"{value:.0f}" if 10**digits <= abs(value) < 1e12 else f"{value:.{digits}g}"
    return str(value)


def p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Sequence[str]) -> str:
    return f"{', '.join(names[:-1])} and {names[-1]}" if len(names) > 1 else "".join(names)
