"""Find out why an MLflow store cannot be used, and say so in words that name the fix."""

import errno
import os
from collections.abc import Iterator

from selection.base.errors import SelectionError, one_line
from selection.base.secrets import redact
from selection.tracking import QUIET, TIMEOUT_VARIABLE
from selection.tracking.location import Location

_PROBE_SECONDS = 4  # unless the user has set a timeout
_OR_ELSE = "correct tracking.uri or MLFLOW_TRACKING_URI, or set tracking.enabled=false."
_WAIT_LONGER = f"To wait longer, set {TIMEOUT_VARIABLE} to more seconds"


def probe(location: Location) -> None:
    """Check that a remote store answers, and so fail within seconds where MLflow would retry for minutes."""
    timeout = os.environ.get(TIMEOUT_VARIABLE, "")
    seconds = int(timeout) if timeout.isdigit() and timeout != QUIET[TIMEOUT_VARIABLE] else _PROBE_SECONDS
    try:
        if location.is_server:
            _ask_server(location, seconds)
        elif location.uri.startswith(("postgresql", "mysql")):
            import sqlalchemy

            options = {"poolclass": sqlalchemy.NullPool, "connect_args": {"connect_timeout": seconds}}
            sqlalchemy.create_engine(location.uri, **options).connect().close()
    except Exception as error:
        *_, root = _causes(error)
        if isinstance(error, ImportError):
            ours = "in the project's folder, pip install '.[postgres]'" if error.name == "psycopg2" else "install it"
            problem = f"needs the database driver {error.name}, which is missing: {ours}."
        elif _is_timeout(error):
            problem = f"does not answer within {seconds} s: it is slow, or hangs. {_WAIT_LONGER}; or {_OR_ELSE}"
        elif "FATAL:" in str(root):  # PostgreSQL's own word, as for a wrong password
            problem = (
                f"refuses the connection ({' '.join(str(root).partition('FATAL:')[2].split())}). Please {_OR_ELSE}"
            )
        else:
            problem = f"does not answer ({one_line(root)}). Start it, {_OR_ELSE}"
        raise SelectionError(redact(f"The tracking store at {location} {problem}")) from None


def _ask_server(location: Location, seconds: int) -> None:
    import requests

    insecure = os.environ.get("MLFLOW_TRACKING_INSECURE_TLS", "").lower() in ("true", "1")
    verify = not insecure and (os.environ.get("MLFLOW_TRACKING_SERVER_CERT_PATH") or True)
    certificate = os.environ.get("MLFLOW_TRACKING_CLIENT_CERT_PATH")
    requests.get(f"{location.web()}/health", timeout=seconds, verify=verify, cert=certificate)


def explained(error: BaseException) -> str:
    """Return a short reason for a store's error. MLflow passes on whatever its database, HTTP or file layer raises."""
    numbers = {each.errno for each in _causes(error) if isinstance(each, OSError)}
    text = " ".join(map(str, _causes(error)))
    if "database is locked" in text or type(error).__module__.startswith("filelock"):
        return "another program holds it locked. End that program's transaction, or close it."
    if numbers & {errno.ENOSPC, errno.EDQUOT} or "disk is full" in text or "No space left" in text:
        return "the disk is full. Free some space."
    if numbers & {errno.EROFS, errno.EACCES} or "readonly database" in text:
        file = next((each.filename for each in _causes(error) if isinstance(each, OSError) and each.filename), None)
        return f"{file or 'it'} is read-only. Name another store with tracking.uri=…, or set tracking.enabled=false."
    if (code := getattr(error, "error_code", None)) == "PERMISSION_DENIED":
        return "your account may not. Ask the experiment's owner for EDIT permission, or set another name=…"
    if code == "UNAUTHENTICATED":
        return "it needs a login. Set MLFLOW_TRACKING_USERNAME and MLFLOW_TRACKING_PASSWORD."
    if _is_timeout(error):
        return f"it is slow, or hangs. {_WAIT_LONGER}."
    return one_line(error).partition(" [SQL:")[0]


def _is_timeout(error: BaseException) -> bool:
    return any(isinstance(each, TimeoutError) or "timeout expired" in str(each) for each in _causes(error))


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__ or error.__context__
