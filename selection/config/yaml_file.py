"""Read a YAML file as plain data, unless it is too large or too deeply nested. An error names the file and line."""

import copy
import io
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import IO, Any

import yaml
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from selection.base import limits, paths
from selection.base.errors import SelectionError

SAFE_LOADER: Any = getattr(yaml, "CSafeLoader", yaml.SafeLoader)  # the compiled one is ten times as fast


@dataclass
class _Node:
    """The size of a YAML list or mapping."""

    anchor: str | None  # the &name by which an alias can repeat it
    values: int  # how many it holds, with itself; until it ends, minus the count before it
    depth: int = 0  # of what is inside it


def read_yaml(file: Path) -> dict[Any, Any]:
    shown = paths.shown(file)
    try:
        content = copy.deepcopy(_parsed(file.read_bytes(), shown))  # bytes, so that YAML itself sees a byte-order mark
    except yaml.MarkedYAMLError as error:
        raise SelectionError(f"{shown}, {_located(error)}.") from None
    except yaml.YAMLError as error:
        raise SelectionError(f"{shown} is not YAML ({str(error).splitlines()[0]}). Save it as UTF-8.") from None
    except (OSError, OmegaConfBaseException) as error:
        raise SelectionError(f"{shown} cannot be read: {str(error).splitlines()[0]}") from None
    if not isinstance(content, dict):
        raise SelectionError(f"{shown} must hold `key: value` lines, not a list.")
    return content


@lru_cache(maxsize=64)
def _parsed(text: bytes, shown: str) -> Any:
    """Return the plain data. One run reads the same few files many times."""
    check_size(io.BytesIO(text), shown)
    return OmegaConf.to_container(OmegaConf.load(io.BytesIO(text)))


def check_size(stream: IO[bytes], shown: str) -> None:
    """Check the limits from the parser's events, before anything is built: aliases of aliases grow exponentially."""
    values = 0
    anchored: dict[str | None, _Node] = {}
    unfinished = [_Node(None, 0)]
    for event in yaml.parse(stream, SAFE_LOADER):
        assert event.start_mark
        where = f"{shown}, line {event.start_mark.line + 1}"
        below = 0  # the depth of the list or mapping that this event ends or repeats
        if isinstance(event, yaml.CollectionStartEvent):
            unfinished.append(_Node(event.anchor, -values))
            values += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            node = unfinished.pop()
            anchored[node.anchor] = node
            node.values += values
            below = node.depth + 1
        elif isinstance(event, yaml.AliasEvent):
            if any(node.anchor == event.anchor for node in unfinished):
                raise SelectionError(f"{where}: *{event.anchor} is inside what it stands for. Remove it.")
            node = anchored.get(event.anchor, _Node(None, 1, -1))  # or else a single value
            values, below = values + node.values, node.depth + 1
        elif isinstance(event, yaml.ScalarEvent):
            values += 1
        unfinished[-1].depth = max(unfinished[-1].depth, below)
        if len(unfinished) - 1 + below > limits.YAML_DEPTH:
            raise SelectionError(f"{where}: nested more than {limits.YAML_DEPTH} deep. Flatten it.")
        if values > limits.YAML_VALUES:
            raise SelectionError(
                f"{where}: more than {limits.YAML_VALUES:,} values, with each alias (*name) written out. Use fewer."
            )


def _located(error: yaml.MarkedYAMLError) -> str:
    """Return the problem with its line, and the line where the construct that it breaks began."""
    line = error.problem_mark.line + 1 if error.problem_mark else "?"
    text = f"line {line}: {error.problem}"
    if error.context and error.context_mark:
        text += f" ({error.context} from line {error.context_mark.line + 1})"
    return text
