"""Where config files are: `conf/` and `experiments/` in the working folder, then the shipped ones.

A config's path is Hydra's, such as `cv/loo` or `experiments/svm_c`.
"""

from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
# A wheel holds the shipped files inside the package, and a checkout beside it.
SHIPPED = _PACKAGE / "shipped" if (_PACKAGE / "shipped").is_dir() else _PACKAGE.parent
_SUFFIXES = (".yaml", ".yml")


def roots() -> list[Path]:
    """In the order of precedence."""
    return list(dict.fromkeys([Path.cwd(), SHIPPED]))


def top_group(config_path: str) -> str:
    return config_path.split("/")[0]


def place_of(root: Path, config_path: str) -> Path:
    """A group's folder, or a config's file without its suffix."""
    if top_group(config_path) == "experiments":
        return root / config_path
    return root / "conf" / config_path


def file_of(root: Path, config_path: str) -> Path | None:
    stem = place_of(root, config_path.removesuffix(".yaml").removesuffix(".yml"))
    for suffix in _SUFFIXES:
        file = Path(f"{stem}{suffix}")
        if file.is_file():
            return file
    return None


def options_in(root: Path, group: str) -> list[str]:
    return sorted(file.stem for file in place_of(root, group).glob("*.y*ml"))


def options(group: str) -> list[str]:
    """The user's and the shipped ones."""
    return sorted({option for root in roots() for option in options_in(root, group)})
