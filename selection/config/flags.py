"""Split a run's command line into Hydra's flags, which may stand anywhere, and its `key=value` overrides."""

from dataclasses import dataclass
from pathlib import Path

from omegaconf import OmegaConf

from selection.base.errors import SelectionError, did_you_mean, listing
from selection.config.estimators import as_text, search_working_folder
from selection.config.folders import PRIMARY, Folder, SearchPath, without_suffix
from selection.config.hydra_adapter import parse
from selection.config.overrides import key_of, normalise
from selection.config.yaml_file import read_yaml

_SHORT = {
    **{"-m": "--multirun", "-r": "--run", "-c": "--cfg", "-p": "--package", "-i": "--info"},
    **{"-cd": "--config-dir", "-cp": "--config-path", "-cn": "--config-name", "-sc": "--shell-completion"},
}
_SWITCHES = ("--multirun", "--run", "--resolve", "--shell-completion", "--hydra-help")
_WITH_VALUE = ("--package", "--config-dir", "--config-path", "--config-name")
_WITH_CHOICE = {  # which may be left out
    "--cfg": ("job", "hydra", "all"),
    "--info": ("all", "config", "defaults", "defaults-tree", "plugins", "searchpath"),
}
_QUESTIONS = ("--cfg", "--info", "--shell-completion", "--hydra-help")  # which run nothing


@dataclass(frozen=True)
class Arguments:
    """A parsed command line."""

    flags: dict[str, str]  # by their long names
    overrides: list[str]

    @classmethod
    def read(cls, words: list[str]) -> "Arguments":
        flags, overrides, rest = {}, [], list(words)
        while rest:
            if (word := rest.pop(0)).startswith("-"):
                flag, value = _take_flag(word, rest)
                if flag in flags and flag not in _SWITCHES:
                    raise SelectionError(f"{flag} is given twice. Keep one.")
                flags[flag] = value
            else:
                overrides.append(normalise(word))
        if len(asked := [flag for flag in _QUESTIONS if flag in flags]) > 1:
            raise SelectionError(f"{asked[0]} and {asked[1]} each print something else. Keep one.")
        for flag in ("--package", "--resolve"):
            if flag in flags and "--cfg" not in flags:
                raise SelectionError(f"{flag} changes what --cfg prints. Add --cfg job.")
        return cls(flags, overrides)

    @property
    def question(self) -> str | None:
        """The flag, such as --cfg, that asks to print something instead of running; or None."""
        return next((flag for flag in _QUESTIONS if flag in self.flags), None)

    def search_path(self) -> SearchPath:
        """Return the config folders: --config-path, the working folder, --config-dir, and then hydra.searchpath."""
        search_working_folder()  # for pkg://, and for callbacks
        first, added = (
            [Folder.named(self.flags[flag], flag)] if flag in self.flags else []
            for flag in ("--config-path", "--config-dir")
        )
        primary = without_suffix(self.flags.get("--config-name", PRIMARY))
        path = SearchPath((*first, Folder(Path.cwd()), *added), primary)
        if not path.file_of(primary):
            known = [option for folder in path.folders for option in folder.options("")]
            raise SelectionError(
                f"--config-name: there is no {primary}.yaml in conf/.{did_you_mean(primary, known)} "
                "Name another folder with --config-path."
            )
        # Hydra would add these itself, but would not read them as we read the others.
        listed = [Folder.named(str(place), "hydra.searchpath") for place in self._listed_folders(path)]
        return SearchPath((*path.user_folders, *listed), primary)

    def _listed_folders(self, path: SearchPath) -> list[str]:
        """Return `hydra.searchpath`, from the overrides or the primary config. Hydra reports one that is no list."""
        if given := [each for each in self.overrides if key_of(each) == "hydra.searchpath"]:
            listed = parse(given[0]).value()
        else:
            file = path.file_of(path.primary)
            assert file
            content = read_yaml(file)
            hydra = content.get("hydra")
            listed = hydra.get("searchpath") if isinstance(hydra, dict) else content.get("hydra.searchpath")
        if not isinstance(listed, list):
            return []
        here = as_text(Path.cwd().as_posix())  # there is no job yet to ask
        return list(OmegaConf.create([str(place).replace("${hydra:runtime.cwd}", here) for place in listed]))


def _take_flag(word: str, rest: list[str]) -> tuple[str, str]:
    """Return the flag's long name and its value, which is popped from `rest` unless it follows an equals sign."""
    written, equals, value = word.partition("=")
    flag = _SHORT.get(written, written)
    if flag in _SWITCHES and not equals:
        return flag, ""
    if flag == "--experimental-rerun":
        raise SelectionError(f"{flag} is not supported. To run a stored run again: selection reproduce RUN_ID")
    if flag not in (*_WITH_VALUE, *_WITH_CHOICE):
        raise SelectionError(f"{word} is not an option. Settings are written key=value; see selection --help")
    could_be_value = rest and not rest[0].startswith("-") and (flag in _WITH_VALUE or not set(rest[0]) & set("=~"))
    if not equals and could_be_value:
        value = rest.pop(0)
    if flag in _WITH_VALUE and not value:
        raise SelectionError(f"{written} needs a value, as in {written} NAME.")
    if flag in _WITH_CHOICE and value not in ("", *_WITH_CHOICE[flag]):
        raise SelectionError(f"{written} is {value!r}, but it should be one of {listing(_WITH_CHOICE[flag])}.")
    return flag, value
