"""Compare ways of making a model monotone under one budget."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from monobench.api import run
    from monobench.contracts import SamplerContext
    from monobench.data.reading import read_table
    from monobench.data.table import Split, Table
    from monobench.errors import InputError
    from monobench.hookspecs import hookimpl
    from monobench.measures.outside import audit
    from monobench.model.loading import load
    from monobench.training.penalty import penalty

__all__ = [
    "InputError",
    "SamplerContext",
    "Split",
    "Table",
    "audit",
    "hookimpl",
    "load",
    "penalty",
    "read_table",
    "run",
]

# Imported on first use, so that `--help` loads no torch and a worker no pandas or MLflow.
_HOMES = {
    "InputError": "errors",
    "SamplerContext": "contracts",
    "Split": "data.table",
    "Table": "data.table",
    "audit": "measures.outside",
    "hookimpl": "hookspecs",
    "load": "model.loading",
    "penalty": "training.penalty",
    "read_table": "data.reading",
    "run": "api",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'monobench' has no attribute {name!r}")
    return getattr(import_module(f"monobench.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
