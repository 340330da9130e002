"""Where Hydra finds configs: `conf/` and `experiments/` in the working folder, then the shipped ones."""

import os
from pathlib import Path
from typing import Any

import yaml
from hydra._internal.core_plugins.file_config_source import FileConfigSource
from hydra.core.object_type import ObjectType
from hydra.plugins.config_source import ConfigResult
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from selection.base.errors import SelectionError
from selection.base.secrets import withhold

_PACKAGE = Path(__file__).parents[1]
SHIPPED = _PACKAGE / "shipped" if (_PACKAGE / "shipped").is_dir() else _PACKAGE.parent  # a checkout
GROUPS = {"data": "data", "families": "families", "features": "features", "cv": "cv", "outer": "cv@outer"}


def roots() -> list[Path]:
    return list(dict.fromkeys([Path.cwd(), SHIPPED]))


def _folder(root: Path, group: str) -> Path:
    return root / ("" if group.split("/")[0] == "experiments" else "conf") / group


def _file(root: Path, config_path: str) -> Path | None:
    stem = _folder(root, config_path.removesuffix(".yaml").removesuffix(".yml"))
    return next((file for suffix in (".yaml", ".yml") if (file := Path(f"{stem}{suffix}")).is_file()), None)


def options(group: str) -> list[str]:
    return sorted({file.stem for root in roots() for file in _folder(root, group).glob("*.y*ml")})


def family_file(name: str) -> dict[str, Any]:
    """A family's settings as `families=[name]` would give them."""
    root = next(root for root in roots() if _file(root, f"families/{name}"))
    loaded: Any = OmegaConf.to_container(ProjectSource("selection", str(root)).load_config(f"families/{name}").config)
    return dict(loaded.get(name, loaded))


class ProjectSource(FileConfigSource):
    """Shows Hydra only those two folders, and takes their files as people write them."""

    @staticmethod
    def scheme() -> str:
        return "selection"

    def available(self) -> bool:
        return True

    def is_group(self, config_path: str) -> bool:
        # Another project's conf/seed/ must not turn our key `seed` into a group.
        ours = config_path.split("/")[0] in (*GROUPS, "experiments", "hydra")
        return ours and _folder(Path(self.path), config_path).is_dir()

    def is_config(self, config_path: str) -> bool:
        return _file(Path(self.path), config_path) is not None

    def list(self, config_path: str, results_filter: ObjectType | None) -> Any:
        return sorted(file.stem for file in _folder(Path(self.path), config_path).glob("*.y*ml"))

    def load_config(self, config_path: str) -> ConfigResult:
        file = _file(Path(self.path), config_path)
        assert file
        content = _read(file)
        header = self._get_header_dict(file.read_bytes()[:512].decode("utf-8-sig", "ignore"))
        group = config_path.split("/")[0]
        if group == "experiments":
            header["package"] = header["package"] or "_global_"
            content = _nested(content)
            _choices_to_defaults(content)
        unnamed = header["package"] in (None, "_group_", "families")
        if group == "families" and unnamed and content.keys() & {"estimator", "grid", "_target_"}:
            content = {file.stem: {"grid": {}, "scale": False} | content}
        if isinstance(tracking := content.get("tracking"), dict) and isinstance(tracking.get("uri"), str):
            tracking["uri"] = withhold(tracking["uri"])
        return ConfigResult(self.provider, f"{self.scheme()}://{self.path}", OmegaConf.create(content), header)


def _read(file: Path) -> dict[Any, Any]:
    shown = os.path.relpath(file)
    try:
        with file.open("rb") as stream:  # bytes, so that YAML itself sees a byte-order mark
            content = OmegaConf.to_container(OmegaConf.load(stream))
    except yaml.MarkedYAMLError as error:
        mark, opened = error.problem_mark, error.context_mark
        since = f" ({error.context} from line {opened.line + 1})" if opened and error.context else ""
        raise SelectionError(f"{shown}, line {mark.line + 1 if mark else '?'}: {error.problem}{since}.") from None
    except yaml.YAMLError as error:
        raise SelectionError(f"{shown} is not YAML ({str(error).splitlines()[0]}). Save it as UTF-8.") from None
    except (OSError, OmegaConfBaseException) as error:
        raise SelectionError(f"{shown} cannot be read: {str(error).splitlines()[0]}") from None
    if not isinstance(content, dict):
        raise SelectionError(f"{shown} must hold `key: value` lines, not a list.")
    return content


def _nested(content: dict[Any, Any]) -> dict[Any, Any]:
    """Let `data.path: …` mean what it does on the command line."""
    for key in [key for key in content if isinstance(key, str) and "." in key]:
        *parents, last = key.split(".")
        section = content
        for name in parents:
            if section is content and name in GROUPS and isinstance(content.get(name), str | list):
                content["defaults"] = [*(content.get("defaults") or ()), {GROUPS[name]: content.pop(name)}]
            if not isinstance(section := section.setdefault(name, {}), dict):
                raise SelectionError(f"{key} is set, but {name} is also given a plain value. Keep one.")
        section[last] = content.pop(key)
    return content


def _choices_to_defaults(experiment: dict[Any, Any]) -> None:
    """Let `cv: loo` and `families: [svm]` choose options, as they do on the command line."""
    defaults = experiment.pop("defaults", None) or []
    if not isinstance(defaults, list):
        raise SelectionError("An experiment's `defaults` must be a list, with lines like `- override /cv: loo`.")
    chosen = {}
    for entry in list(defaults):
        if isinstance(entry, dict) and len(entry) == 1:
            group = str(next(iter(entry))).removeprefix("override ").strip("/ ")
            if group in GROUPS.values():
                chosen[group] = next(iter(entry.values()))
                defaults.remove(entry)
    for key, group in (*GROUPS.items(), ("cv@outer", "cv@outer")):
        if isinstance(experiment.get(key), str | list):
            chosen[group] = experiment.pop(key)
        elif key != "families" and isinstance(section := experiment.get(key), dict):
            # As a mere value, it would outrank the command line's choice.
            field = "source" if key == "data" else "name"
            if section.get(field) in options(group.partition("@")[0]):
                chosen[group] = section.pop(field)
    for group, option in chosen.items():
        check_single(group, option)
    if defaults or chosen:
        own_last = defaults if "_self_" in defaults else [*defaults, "_self_"]
        experiment["defaults"] = own_last + [
            {f"override /{group}": option} for group, option in chosen.items() if option is not None
        ]


def check_single(group: str, option: Any) -> None:
    if isinstance(option, list) and group != "families":
        each = ",".join(map(str, option))
        raise SelectionError(f"{group} takes one option, not a list. For one run of each, use -m {group}={each}")
