"""Files that are not shipped: from the user's folder, or downloaded once, checked and cached."""

import os
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from monobench import InputError

if TYPE_CHECKING:
    import pandas as pd

FOLDER_VARIABLE = "MONOBENCH_DATA"

Factory = TypeVar("Factory", bound=Callable[..., object])


def downloads(factory: Factory) -> Factory:
    """Tell `monobench check` not to call this factory unasked."""
    vars(factory)["downloads"] = True
    return factory


@dataclass(frozen=True, kw_only=True)
class Download:
    name: str
    url: str
    sha256: str | None
    read: Callable[[Path], "pd.DataFrame"]  # raises if a column is missing
    n_rows: int

    def load(self) -> "pd.DataFrame":
        folder = os.environ.get(FOLDER_VARIABLE)
        if folder and (path := Path(folder).expanduser() / self.name).exists():
            return self._read_checked(path)
        path = self._fetch()
        try:
            return self._read_checked(path)
        except InputError:
            path.unlink()  # with no hash to fail, a damaged download would stay cached for good
            raise

    def _fetch(self) -> Path:
        import pooch

        try:
            cached = pooch.retrieve(
                self.url, self.sha256, fname=self.name, path=pooch.os_cache("monobench")
            )
        except OSError as error:
            raise self._failure(f"Cannot download {self.name} ({type(error).__name__})") from error
        except ValueError as error:
            raise self._failure(f"The download of {self.name} has the wrong checksum") from error
        return Path(cached)

    def _read_checked(self, path: Path) -> "pd.DataFrame":
        try:
            frame = self.read(path)
        except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile, zlib.error) as error:
            raise self._failure(f"{path} is damaged or another file ({error})") from error
        if len(frame) != self.n_rows:
            raise self._failure(f"{path} has {len(frame):,} rows instead of {self.n_rows:,}")
        return frame

    def _failure(self, cause: str) -> InputError:
        return InputError(
            f"{cause}. Get {self.url}, save it as {self.name} in a folder, and set the environment "
            f"variable {FOLDER_VARIABLE} to that folder."
        )
