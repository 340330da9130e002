"""The one module that touches Hydra's internals. They are why hydra-core is pinned below 1.4."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from hydra import version
from hydra._internal.callbacks import Callbacks
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.config_search_path_impl import ConfigSearchPathImpl
from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra._internal.core_plugins.file_config_source import FileConfigSource
from hydra._internal.sources_registry import SourcesRegistry
from hydra.core.hydra_config import HydraConfig
from hydra.core.object_type import ObjectType
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override
from hydra.core.plugins import Plugins
from hydra.core.utils import JobRuntime, setup_globals
from hydra.plugins.config_source import ConfigResult
from hydra.types import HydraContext
from omegaconf import DictConfig, OmegaConf

from selection.config import folders
from selection.config.keys import GROUPS
from selection.config.source import read_config

PRIMARY = "selection"  # the primary config's name, which no other project's conf/ is likely to hold
_HEADER_BYTES = 512  # as far as Hydra looks for `# @package`

Loader = ConfigLoaderImpl
TaskFunction = Callable[[DictConfig], float]


class _ProjectSource(FileConfigSource):
    """Shows Hydra only `conf/` and `experiments/` of one root."""

    @staticmethod
    def scheme() -> str:
        return "selection"

    def available(self) -> bool:
        return True

    def is_group(self, config_path: str) -> bool:
        # Another project's conf/seed/ must not turn our key `seed` into a group.
        is_ours = folders.top_group(config_path) in (*GROUPS, "experiments", "hydra")
        return is_ours and folders.place_of(Path(self.path), config_path).is_dir()

    def is_config(self, config_path: str) -> bool:
        return folders.file_of(Path(self.path), config_path) is not None

    def list(self, config_path: str, results_filter: ObjectType | None) -> Any:
        return folders.options_in(Path(self.path), config_path)

    def load_config(self, config_path: str) -> ConfigResult:
        file, group = folders.file_of(Path(self.path), config_path), folders.top_group(config_path)
        assert file
        header = self._get_header_dict(_top_of(file))
        if group == "experiments" and not header["package"]:
            header["package"] = "_global_"  # an experiment sets keys from the top
        content = read_config(file, group, header["package"])
        return ConfigResult(self.provider, f"{self.scheme()}://{self.path}", OmegaConf.create(content), header)


def _top_of(file: Path) -> str:
    try:
        return file.read_bytes()[:_HEADER_BYTES].decode("utf-8-sig", "ignore")
    except OSError:  # `read_config` says what is wrong
        return ""


def make_loader() -> Loader:
    Plugins.instance()  # registers Hydra's own sources and launchers
    SourcesRegistry.instance().register(_ProjectSource)
    setup_globals()
    version.setbase("1.3")
    JobRuntime().set("name", PRIMARY)
    path = ConfigSearchPathImpl()
    path.append("hydra", "pkg://hydra.conf")
    for root in folders.roots():
        path.append("selection", f"{_ProjectSource.scheme()}://{root}")
    path.append("schema", "structured://")
    return ConfigLoaderImpl(path)


@cache
def parse(override: str) -> Override:
    return OverridesParser.create().parse_overrides([override])[0]


def combinations(overrides: list[str]) -> list[list[str]]:
    """The overrides of each job of a grid sweep."""
    return BasicSweeper.split_arguments([parse(override) for override in overrides], None)[0]


def current_job() -> tuple[int, list[str]]:
    """Inside a launched job: its position in the sweep, and its overrides."""
    config = HydraConfig.get()
    return int(config.job.num), list(config.overrides.task)


def run_launcher(loader: Loader, config: DictConfig, task: TaskFunction, jobs: list[list[str]]) -> None:
    launcher = Plugins.instance().instantiate_launcher(**_wiring(loader, config, task))
    for returned in launcher.launch(jobs, 0):
        _ = returned.return_value  # raises what the job could not report itself


def run_sweeper(loader: Loader, config: DictConfig, task: TaskFunction) -> None:
    sweeper = Plugins.instance().instantiate_sweeper(**_wiring(loader, config, task))
    sweeper.sweep(list(config.hydra.overrides.task))


def _wiring(loader: Loader, config: DictConfig, task: TaskFunction) -> dict[str, Any]:
    return {"hydra_context": HydraContext(loader, Callbacks(config)), "task_function": task, "config": config}
