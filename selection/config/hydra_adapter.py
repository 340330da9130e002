"""Load configs, and run jobs and sweeps, through Hydra's internals. No other module touches those.

`hydra.main` would do all this, but it reads `sys.argv`, prints tracebacks and exits; and `hydra.initialize` would
take over the global instance of a caller that is a Hydra application itself. So hydra-core is pinned below 1.4.
"""

import copy
import math
import os
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, ClassVar, cast
from unittest.mock import patch

from hydra import version
from hydra._internal import config_loader_impl
from hydra._internal.callbacks import Callbacks
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra._internal.defaults_list import DefaultsList, Overrides, create_defaults_list
from hydra._internal.hydra import Hydra
from hydra._internal.utils import create_config_search_path, get_args_parser
from hydra.core.config_search_path import SearchPathQuery
from hydra.core.hydra_config import HydraConfig
from hydra.core.object_type import ObjectType
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override
from hydra.core.plugins import Plugins
from hydra.core.singleton import Singleton
from hydra.core.utils import JobReturn, JobRuntime, JobStatus, configure_log, env_override, run_job, setup_globals
from hydra.experimental.callback import Callback
from hydra.plugins.config_source import ConfigResult, ConfigSource
from hydra.types import HydraContext, RunMode
from omegaconf import DictConfig, OmegaConf, open_dict, read_write

from selection.config.folders import PRIMARY, Folder, SearchPath, search_path, top_group
from selection.config.source import read_config

_HEADER_BYTES = 512  # as far as Hydra looks for `# @package`

TaskFunction = Callable[[DictConfig], float]


class _ProjectSource(ConfigSource):
    """A project's folder as a source of configs for Hydra, with our shorthand in its files expanded."""

    is_project: ClassVar[bool] = True

    def __init__(self, provider: str, path: str) -> None:
        super().__init__(provider, path)
        self.folder = Folder(Path(self.path), self.is_project)

    @staticmethod
    def scheme() -> str:
        return "selection"

    def available(self) -> bool:
        return True

    def is_group(self, config_path: str) -> bool:
        return self.folder.has_group(config_path)

    def is_config(self, config_path: str) -> bool:
        return self.folder.file_of(config_path) is not None

    def list(self, config_path: str, results_filter: ObjectType | None) -> Any:
        groups = self.folder.groups(config_path) if results_filter != ObjectType.CONFIG else []
        return groups + (self.folder.options(config_path) if results_filter != ObjectType.GROUP else [])

    def load_config(self, config_path: str) -> ConfigResult:
        file = self.folder.file_of(config_path)
        assert file
        header = self._get_header_dict(_top_of(file))
        if top_group(config_path) == "experiments" and not header["package"]:
            header["package"] = "_global_"  # an experiment sets keys from the top
        content = read_config(file, config_path, header["package"])
        return ConfigResult(self.provider, self.full_path(), OmegaConf.create(content), header)


class _FolderSource(_ProjectSource):
    """The same for a folder that holds the groups directly, as --config-dir names one."""

    is_project = False

    @staticmethod
    def scheme() -> str:
        return "folder"


def _top_of(file: Path) -> str:
    try:
        return file.read_bytes()[:_HEADER_BYTES].decode("utf-8-sig", "ignore")
    except OSError:  # `read_config` says what is wrong
        return ""


class Loader(ConfigLoaderImpl):
    """Hydra's config loader, on our search path."""

    def __init__(self, path: SearchPath | None = None) -> None:
        self.path = path or search_path()
        for source in (_ProjectSource, _FolderSource):
            Plugins.instance().register(source)
        setup_globals()
        version.setbase("1.3")
        JobRuntime().set("name", PRIMARY)
        places = create_config_search_path(None)  # Hydra's own configs, and those of installed plugins
        for folder in reversed(self.path.folders):
            scheme = (_ProjectSource if folder.is_project else _FolderSource).scheme()
            places.append("selection", f"{scheme}://{folder.path}", SearchPathQuery(provider="hydra"))
        super().__init__(places)

    def _process_config_searchpath(self, *arguments: Any, **options: Any) -> None:
        with warnings.catch_warnings():  # we have found those folders, also where Hydra does not resolve their names
            warnings.filterwarnings("ignore", "provider=hydra.searchpath")
            super()._process_config_searchpath(*arguments, **options)


class SweepLoader(Loader):
    """A loader for many similar configs. It reads each file once, and lists and merges each choice of files once."""

    def __init__(self, path: SearchPath) -> None:
        super().__init__(path)
        self._repositories: dict[tuple[str, ...], Any] = {}  # by the overrides of the search path
        self._lists: dict[str, DefaultsList] = {}
        self._merged: dict[tuple[int, str], DictConfig] = {}

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_repositories": {}, "_lists": {}, "_merged": {}}

    def load_configuration(self, *arguments: Any, **options: Any) -> DictConfig:
        with patch.object(config_loader_impl, "create_defaults_list", self._defaults_list):
            return super().load_configuration(*arguments, **options)

    def _defaults_list(self, repo: Any, overrides_list: list[Override], **options: Any) -> DefaultsList:
        """Return the files to merge. Only the overrides that choose an option of a group bear on that."""
        of_values = Overrides(repo, overrides_list).config_overrides
        choices = [each for each in overrides_list if each not in of_values]
        if (key := repr((id(repo), [each.input_line for each in choices], options))) not in self._lists:
            self._lists[key] = create_defaults_list(repo=repo, overrides_list=choices, **options)
        return replace(self._lists[key], config_overrides=of_values)

    def _parse_overrides_and_create_caching_repo(self, config_name: str | None, overrides: list[str]) -> Any:
        key = tuple(override for override in overrides if "hydra.searchpath" in override)
        if key not in self._repositories:
            self._repositories[key] = super()._parse_overrides_and_create_caching_repo(config_name, overrides)[1]
        return OverridesParser.create().parse_overrides(overrides), self._repositories[key]

    def _compose_config_from_defaults_list(self, defaults: Any, repo: Any) -> DictConfig:
        if (key := (id(repo), repr(defaults))) not in self._merged:
            unshared = copy.deepcopy(repo)  # merging changes the configs that it is given
            self._merged[key] = super()._compose_config_from_defaults_list(defaults, unshared)
        return copy.deepcopy(self._merged[key])


def names_launcher(loader: Loader, overrides: list[str]) -> bool:
    """Whether the overrides, or a config that they lead to, choose a launcher: if only Hydra's default one."""
    defaults = loader.compute_defaults_list(loader.path.primary, overrides, RunMode.MULTIRUN)
    return "hydra/launcher" in defaults.overrides.override_choices


@cache
def parse(override: str) -> Override:
    return OverridesParser.create().parse_overrides([override])[0]


def parse_sweep(loader: Loader, overrides: list[str]) -> list[Override]:
    """Parse the overrides with a loader, so that `glob` can list a group's options."""
    return OverridesParser.create(loader).parse_overrides(overrides)


def combinations(overrides: list[Override]) -> list[list[str]]:
    """Return the overrides of each job of a grid sweep."""
    return BasicSweeper.split_arguments(overrides, None)[0]


def hydra_overrides(config: DictConfig) -> list[str]:
    """Return the overrides of Hydra's own settings, as written: reading them one by one would resolve them."""
    return cast(list[str], OmegaConf.to_container(config.hydra.overrides.hydra))


def job_overrides() -> list[str]:
    """Return all the overrides of the running job, as written."""
    overrides = cast(dict[str, list[str]], OmegaConf.to_container(current_job().overrides))
    return [*overrides["hydra"], *overrides["task"]]


@contextmanager
def as_job(config: DictConfig, position: int, output_folder: Callable[[], str]) -> Iterator[None]:
    """Set up what a launcher does around a job, so that `${hydra:…}` can be resolved before the job runs."""
    with open_dict(config.hydra):
        config.hydra.job.id, config.hydra.job.num = str(position), position
    before = HydraConfig.instance().cfg
    try:
        HydraConfig.instance().set_config(config)
        OmegaConf.set_readonly(config.hydra, False)
        with read_write(current_job()):  # which is a copy, and slow to make again
            current_job().runtime.output_dir = config.hydra.runtime.output_dir = os.path.abspath(output_folder())
        with env_override(config.hydra.job.env_set):
            yield
    finally:
        HydraConfig.instance().cfg = before


def current_job() -> DictConfig:
    """Return the `hydra` section of the running job's config."""
    section: Any = HydraConfig.get()
    return section


def run_single(loader: Loader, config: DictConfig, task: TaskFunction) -> None:
    callbacks, name = Callbacks(config), loader.path.primary
    configure_log(config.hydra.hydra_logging, config.hydra.verbose)
    callbacks.on_run_start(config=config, config_name=name)
    returned = run_job(task, config, "hydra.run.dir", None, HydraContext(loader, callbacks))
    callbacks.on_run_end(config=config, config_name=name, job_return=returned)
    if returned.status == JobStatus.FAILED:
        raise returned._return_value  # noqa: SLF001  (its property would print the overrides first)


def run_sweep(loader: Loader, config: DictConfig, task: TaskFunction, overrides: list[str], launcher: Any) -> None:
    """Run the config's sweeper. A `launcher` takes the place of the config's, and needs only the method `launch`."""
    callbacks, name = Callbacks(config), loader.path.primary
    # Callbacks hear of a job's end in reverse order.
    callbacks.callbacks = [_AfterCallbacks(frees_configs=is_grid(config)), *callbacks.callbacks]
    configure_log(config.hydra.hydra_logging, config.hydra.verbose)
    callbacks.on_multirun_start(config=config, config_name=name)
    context = HydraContext(loader, callbacks)
    # Hydra builds only launchers that are in the package hydra_plugins.
    with patch.object(Plugins, "instantiate_launcher", lambda *_, **__: launcher) if launcher else nullcontext():
        sweeper = Plugins.instance().instantiate_sweeper(hydra_context=context, task_function=task, config=config)
    sweeper.sweep(overrides)
    callbacks.on_multirun_end(config=config, config_name=name)


def hydra_state() -> Any:
    """Return what Hydra and OmegaConf hold for this process, such as a program's own resolvers."""
    return Singleton.get_state()


def take_hydra_state(state: Any) -> None:
    Singleton.set_state(state)
    setup_globals()


def run_in_sweep(config: DictConfig, position: int, work: Callable[[DictConfig], Any]) -> Any:
    """Return what `work` gives or raises, as one job of a sweep: with its output folder, logging and variables."""
    with open_dict(config.hydra):
        config.hydra.job.id, config.hydra.job.num = str(position), position
    context = HydraContext(cast(Any, None), Callbacks(config))  # a job loads no config
    return run_job(work, config, "hydra.sweep.dir", "hydra.sweep.subdir", context)._return_value  # noqa: SLF001


def is_grid(config: DictConfig) -> bool:
    """Whether the sweeper is Hydra's basic one, which runs every combination."""
    return bool(config.hydra.sweeper._target_.endswith("BasicSweeper"))


class JobFailed(Exception):
    """What a job of a sweep raises once it has reported its failure, so that callbacks see it fail."""


@dataclass
class _AfterCallbacks(Callback):
    """The last callback to see a job end. It hides a failure from the sweeper, and frees the job's config."""

    frees_configs: bool

    def on_job_end(self, config: DictConfig, job_return: JobReturn, **kwargs: Any) -> None:
        if isinstance(job_return._return_value, JobFailed):  # noqa: SLF001
            job_return.status, job_return.return_value = JobStatus.COMPLETED, math.inf  # or the sweeper would stop
        if self.frees_configs:  # Hydra keeps them all until the sweep ends, which can take gigabytes
            job_return.cfg = job_return.hydra_cfg = None


def job_returned(value: float, overrides: list[str]) -> JobReturn:
    return JobReturn(overrides=overrides, status=JobStatus.COMPLETED, _return_value=value)


def print_answer(loader: Loader, question: str, flags: dict[str, str], overrides: list[str]) -> None:
    """Print Hydra's own answer to --cfg, --info, --shell-completion or --hydra-help."""
    app, name, before = Hydra(PRIMARY, loader), loader.path.primary, HydraConfig.instance().cfg
    try:
        if question == "--cfg":
            app.show_cfg(name, overrides, flags[question] or "job", flags.get("--package"), "--resolve" in flags)
        elif question == "--info":
            app.show_info(flags[question] or "all", name, overrides)
        elif question == "--shell-completion":
            app.shell_completion(name, overrides)
        else:
            parser = get_args_parser()
            app.hydra_help(name, parser, parser.parse_args(overrides))
    finally:
        HydraConfig.instance().cfg = before
