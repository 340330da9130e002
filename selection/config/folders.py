"""Find config files: in the user's folders first, and then among those shipped with the package.

A `config_path` is Hydra's, such as `cv/loo`: the option `loo` of the group `cv`.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from importlib import resources
from pathlib import Path

from selection.base.errors import SelectionError
from selection.config.keys import GROUPS

PRIMARY = "selection"  # the primary config's name, which no other project's conf/ is likely to hold
_SUFFIXES = (".yaml", ".yml")


def top_group(config_path: str) -> str:
    return config_path.split("/")[0]


def without_suffix(config_path: str) -> str:
    return config_path.removesuffix(".yaml").removesuffix(".yml")


@dataclass(frozen=True)
class Folder:
    """One folder of config files."""

    path: Path
    is_project: bool = True  # it holds `conf/` and `experiments/`; or else the groups themselves, as Hydra has it

    @classmethod
    def named(cls, place: str, option: str) -> "Folder":
        """Return the folder at a path, file://PATH or pkg://MODULE. `option` is where the user wrote it."""
        try:
            is_package = place.startswith("pkg://")
            path = str(resources.files(place[6:].replace("/", "."))) if is_package else place.removeprefix("file://")
        except (ImportError, TypeError, ValueError):
            path = place
        if not Path(path).expanduser().is_dir():
            raise SelectionError(f"{option} names {place}, which is not a folder. Correct it, or leave it out.")
        return cls(Path(path).expanduser().absolute(), is_project=False)

    def _path_of(self, config_path: str) -> Path:
        is_in_conf = self.is_project and top_group(config_path) != "experiments"
        return self.path / "conf" / config_path if is_in_conf else self.path / config_path

    def has_group(self, config_path: str) -> bool:
        # Another project's conf/seed/ must not turn our key `seed` into a group.
        is_ours = not self.is_project or top_group(config_path) in (*GROUPS, "experiments", "hydra")
        return not config_path or (is_ours and self._path_of(config_path).is_dir())

    def file_of(self, config_path: str) -> Path | None:
        stem = self._path_of(without_suffix(config_path))
        return next((file for suffix in _SUFFIXES if (file := Path(f"{stem}{suffix}")).is_file()), None)

    def options(self, group: str) -> list[str]:
        return sorted(file.stem for file in self._path_of(group).glob("*.y*ml"))

    def groups(self, parent: str) -> list[str]:
        names = {each.name for each in self._path_of(parent).glob("[!._]*")} | {"experiments"}
        return sorted(name for name in names if self.has_group(f"{parent}/{name}".lstrip("/")))


_PACKAGE = Path(__file__).parents[1]
# A wheel holds the shipped files inside the package, and a checkout beside it.
SHIPPED = Folder(_PACKAGE / "shipped" if (_PACKAGE / "shipped").is_dir() else _PACKAGE.parent)


@dataclass(frozen=True)
class SearchPath:
    """The folders to search, and the name of the primary config."""

    user_folders: tuple[Folder, ...]  # in the order of precedence
    primary: str = PRIMARY

    @property
    def folders(self) -> list[Folder]:
        return list(dict.fromkeys([*self.user_folders, SHIPPED]))

    def file_of(self, config_path: str) -> Path | None:
        return next(filter(None, (folder.file_of(config_path) for folder in self.folders)), None)

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Make this the path that `search_path()` returns, while the block runs."""
        token = _in_use.set(self)
        try:
            yield
        finally:
            _in_use.reset(token)


_in_use: ContextVar[SearchPath | None] = ContextVar("search_path", default=None)


def search_path() -> SearchPath:
    return _in_use.get() or SearchPath((Folder(Path.cwd()),))


def options(group: str) -> list[str]:
    """Return the names of a group's options, both the user's and the shipped ones."""
    return sorted({option for folder in search_path().folders for option in folder.options(group)})
