"""The address of an MLflow store (a SQLite file, a database server or a tracking server), and links into its UI."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path, PurePath
from urllib.parse import quote, unquote

from selection.base.hashing import digest
from selection.base.secrets import redact, restore
from selection.tracking.processes import is_alive, is_here, this_process

DEFAULT_PORT = 5000
_SQLITE = "sqlite:///"


@dataclass(frozen=True, repr=False)
class Location:
    """A store's URI. Printing it hides the password."""

    uri: str
    port: int | None = None  # of the UI, if this process knows it

    @classmethod
    def of(cls, given: str | None) -> "Location":
        """Return the location that `tracking.uri` gives; by default MLFLOW_TRACKING_URI, or else ./mlflow.db."""
        uri = restore(given) if given else os.environ.get("MLFLOW_TRACKING_URI") or "mlflow.db"
        uri = re.sub("^postgresql://", "postgresql+psycopg2://", uri)  # the driver that our extra installs
        if uri.startswith(_SQLITE) and "?" not in uri:
            return cls.of_file(Path(unquote(uri.removeprefix(_SQLITE))))
        return cls.of_file(Path(uri)) if "://" not in uri and uri.endswith((".db", ".sqlite")) else cls(uri)

    @classmethod
    def of_file(cls, file: Path) -> "Location":
        file = file.expanduser()
        return cls(sqlite_uri(file.parent.resolve() / file.name))  # one name, from whichever folder it is reached

    def __str__(self) -> str:
        return redact(self.uri)

    @property
    def file(self) -> Path | None:
        """The SQLite file, or None for any other store."""
        local = self.uri.startswith(_SQLITE) and "?" not in self.uri
        return Path(unquote(self.uri.removeprefix(_SQLITE))) if local else None

    @property
    def is_server(self) -> bool:
        return self.uri.startswith(("http://", "https://"))

    @property
    def is_database(self) -> bool:
        """Whether the store is a SQLite file or a database server, which hold no artifacts themselves."""
        return self.uri.startswith(("sqlite", "postgresql", "mysql", "mssql"))

    def web(self) -> str:
        """Return the address of the UI: the tracking server's, or that of `selection ui` on this machine."""
        if self.is_server:
            return re.sub(r"://\S*@", "://", self.uri).rstrip("/")
        return f"http://127.0.0.1:{self.port or self._port_in_use() or os.environ.get('MLFLOW_PORT') or DEFAULT_PORT}"

    def link(self, experiment_id: str, run_id: str | None = None, view: str | None = None) -> str:
        return f"{self.web()}/{page_of(experiment_id, run_id, view)}"

    @contextmanager
    def served_on(self, port: int) -> Iterator[None]:
        """Note the UI's port in a file while the block runs, so that other processes' links use it too."""
        with suppress(OSError):  # in a read-only folder, only its own links do
            self._port_file.parent.mkdir(exist_ok=True)
            self._port_file.write_text(f"{port} {this_process()}", encoding="utf-8")
        try:
            yield
        finally:
            if self._port_in_use() == port:
                self._port_file.unlink()

    def _port_in_use(self) -> int | None:
        try:
            port, process = self._port_file.read_text(encoding="utf-8").split(" ", 1)
            return int(port) if is_here(process) and is_alive(process) else None
        except (OSError, ValueError):
            return None

    @property
    def _port_file(self) -> Path:
        return Path(f"{self.file}.ui") if self.file else Path(".selection", f"{digest(str(self))[:16]}.ui")


def page_of(experiment_id: str, run_id: str | None = None, view: str | None = None) -> str:
    """Return the UI's page of an experiment, a run or a saved view. Without `workflowType`, it would be empty."""
    run = f"/{run_id}" if run_id else ""
    shared = f"&viewStateShareKey={view}" if view else ""
    return f"#/experiments/{experiment_id}/runs{run}?workflowType=machine_learning{shared}"


def sqlite_uri(file: PurePath) -> str:
    return _SQLITE + re.sub("[%?]", lambda match: quote(match[0]), file.as_posix())
