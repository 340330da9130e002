"""Make Hydra's output folder for a run or a sweep, and tidy it afterwards."""

import os
import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from omegaconf import DictConfig, OmegaConf

from selection.base.errors import SelectionError, log
from selection.base.interrupts import before_forced_exit
from selection.base.paths import new_folder, shown
from selection.config.estimators import as_text

_DEFAULTS = (".selection/outputs", ".selection/sweeps")
_HYDRA_FILES = ("multirun.yaml", ".submitit")


def launch_id() -> str:
    return f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}"


class OutputFolder:
    """The folder. Results go to the store, so a default one is removed unless something else was put in it."""

    def __init__(self, section: DictConfig, key: str, launch: str) -> None:
        """Make the folder that `section` (`hydra.run` or `hydra.sweep`) names; under a default one, a new subfolder."""
        self.keeps_logs = False
        self.is_default = OmegaConf.to_container(section)["dir"] in _DEFAULTS  # type: ignore[index, call-overload]
        self.path = Path(section.dir, launch if self.is_default else "").absolute()
        self._new_parents = [folder for folder in self.path.parents if not folder.exists()]
        if self.is_default:
            self.path = new_folder(self.path)
            section.dir = as_text(str(self.path))
            return
        try:
            self.path.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise SelectionError(f"{key}: {section.dir} cannot be made ({error.strerror}). Name another.") from None

    @contextmanager
    def in_use(self) -> Iterator[None]:
        try:
            with before_forced_exit(self._tidy):
                yield
        finally:
            self._tidy()

    def _tidy(self) -> None:
        if not self.is_default:
            return
        if not self.keeps_logs:
            for path in (self.path / name for name in _HYDRA_FILES):
                shutil.rmtree(path, ignore_errors=True) if path.is_dir() else path.unlink(missing_ok=True)
        for folder in [*(Path(folder) for folder, _, _ in os.walk(self.path, topdown=False)), *self._new_parents]:
            with suppress(OSError):
                folder.rmdir()  # only if it is empty
        if self.path.exists():
            log.info(f"Hydra's files are in {shown(self.path)}")
