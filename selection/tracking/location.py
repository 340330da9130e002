"""Where a store is, and the care that a local SQLite one needs."""

import os
import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, unquote

from selection.base.errors import SelectionError, one_line
from selection.base.hashing import digest
from selection.base.secrets import redact, restore
from selection.tracking.processes import is_alive, is_here, this_process

DEFAULT_PORT = 5000
_SQLITE = "sqlite:///"
_ARTIFACT_COLUMNS = {"experiments": "artifact_location", "runs": "artifact_uri", "logged_models": "artifact_location"}


@dataclass(frozen=True, repr=False)
class Location:
    uri: str
    port: int | None = None  # of the UI, if this process knows it

    @classmethod
    def of(cls, given: str | None) -> "Location":
        uri = restore(given) if given else os.environ.get("MLFLOW_TRACKING_URI") or "mlflow.db"
        uri = re.sub("^postgresql://", "postgresql+psycopg2://", uri)  # the driver that our extra installs
        if uri.startswith(_SQLITE) and "?" not in uri:
            return cls.of_file(Path(unquote(uri.removeprefix(_SQLITE))))
        return cls.of_file(Path(uri)) if "://" not in uri and uri.endswith((".db", ".sqlite")) else cls(uri)

    @classmethod
    def of_file(cls, file: Path) -> "Location":
        return cls(_SQLITE + re.sub("[%?]", lambda match: quote(match[0]), file.expanduser().absolute().as_posix()))

    def __str__(self) -> str:
        return redact(self.uri)

    @property
    def file(self) -> Path | None:
        local = self.uri.startswith(_SQLITE) and "?" not in self.uri
        return Path(unquote(self.uri.removeprefix(_SQLITE))) if local else None

    @property
    def is_server(self) -> bool:
        return self.uri.startswith(("http://", "https://"))

    def web(self) -> str:
        if self.is_server:
            return re.sub(r"://\S*@", "://", self.uri).rstrip("/")
        return f"http://127.0.0.1:{self.port or self._port_in_use() or os.environ.get('MLFLOW_PORT') or DEFAULT_PORT}"

    def link(self, experiment_id: str, run_id: str | None = None, view: str | None = None) -> str:
        """Without its query, MLflow opens an experiment on an empty page."""
        run = f"/{run_id}" if run_id else ""
        shared = f"&viewStateShareKey={view}" if view else ""
        return f"{self.web()}/#/experiments/{experiment_id}/runs{run}?workflowType=machine_learning{shared}"

    @contextmanager
    def served_on(self, port: int) -> Iterator[None]:
        """Meanwhile, the links of every process on this machine use this port."""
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

    def probe(self) -> None:
        """Fail within seconds where MLflow would retry for minutes."""
        try:
            if self.is_server:
                import requests

                insecure = os.environ.get("MLFLOW_TRACKING_INSECURE_TLS", "").lower() in ("true", "1")
                verify = not insecure and (os.environ.get("MLFLOW_TRACKING_SERVER_CERT_PATH") or True)
                certificate = os.environ.get("MLFLOW_TRACKING_CLIENT_CERT_PATH")
                requests.get(f"{self.web()}/health", timeout=4, verify=verify, cert=certificate)
            elif self.uri.startswith(("postgresql", "mysql")):
                import sqlalchemy

                options = {"poolclass": sqlalchemy.NullPool, "connect_args": {"connect_timeout": 4}}
                sqlalchemy.create_engine(self.uri, **options).connect().close()
        except Exception as error:
            raise SelectionError(
                f"The tracking store at {self} does not answer ({redact(one_line(_root(error)))}). "
                "Start it, correct tracking.uri or MLFLOW_TRACKING_URI, or set tracking.enabled=false."
            ) from None


def _root(error: BaseException) -> BaseException:
    cause = error.__cause__ or error.__context__
    return _root(cause) if cause else error


def follow_move(file: Path) -> None:
    """Point a store that was moved or copied at the `mlruns` beside it. MLflow keeps absolute paths."""
    with closing(sqlite3.connect(file, timeout=60)) as database, database:
        for experiment, old in database.execute("SELECT experiment_id, artifact_location FROM experiments").fetchall():
            _, found, tail = (old or "").rpartition("/mlruns/")
            folder = file.parent / "mlruns" / tail
            if not found or old in (folder.as_uri(), folder.as_posix()) or not folder.is_dir():
                continue
            runs = database.execute("SELECT run_uuid FROM runs WHERE experiment_id = ?", [experiment])
            if not tail.startswith("selection-") and not any((folder / run).is_dir() for (run,) in runs.fetchall()):
                continue  # the same number, in another store's folder
            for table, column in _ARTIFACT_COLUMNS.items():
                database.execute(
                    f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
                    f"WHERE experiment_id = :experiment AND substr({column}, 1, length(:old)) = :old",
                    {"new": folder.as_uri(), "old": old, "experiment": experiment},
                )
            database.execute(  # a registered model names the files of the logged one
                "UPDATE model_versions SET storage_location = :new || substr(storage_location, length(:old) + 1) "
                "WHERE substr(storage_location, 1, length(:old) + 1) = :old || '/'",
                {"new": folder.as_uri(), "old": old},
            )
