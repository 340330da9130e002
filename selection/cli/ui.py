"""`selection ui`: serve MLflow's UI for the store on this machine, and print links to its ranked runs."""

import os
import socket
import sys
import time
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

import psutil

from selection.base.errors import SelectionError, log
from selection.cli.parser import Parser
from selection.report.text import for_terminal
from selection.tracking.location import DEFAULT_PORT

if TYPE_CHECKING:
    from selection.tracking.store import Store


def main(arguments: list[str]) -> int:
    parser = Parser("ui", "Serve MLflow's UI on this machine, lean, and print a link to each experiment's ranked runs.")
    parser.add_argument("--port", type=int, default=DEFAULT_PORT)
    options = parser.read(arguments)
    from selection.tracking.opening import open_store

    store = open_store(options.uri, create=False)
    location = store.location
    if location.is_server:  # a tracking server has its own UI
        print(_links(store))
        return 0
    if not 0 < options.port < 65536 or _is_listening(options.port):
        raise SelectionError(f"Port {options.port} is in use or out of range. Choose another, such as port=5001.")
    # The store's URI is passed in the environment, where other users cannot read its password.
    extra = {"MLFLOW_BACKEND_STORE_URI": store.uri, "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    command = ["-m", "mlflow", "ui", "--host", "127.0.0.1", "--port", str(options.port), "--workers", "1"]
    server = psutil.Popen(
        [sys.executable, *command, "--uvicorn-opts", "--log-level warning"], env=os.environ | extra, stdout=sys.stderr
    )
    try:
        log.info("Starting MLflow's UI…")
        with location.served_on(options.port):
            store.location = replace(location, port=options.port)
            links = _links(store)
            while server.poll() is None and not _is_listening(options.port):
                time.sleep(0.2)
            if server.poll() is None:
                print(links, flush=True)
                log.info("Ctrl-C stops it.")
            return int(server.wait() or 0)
    except KeyboardInterrupt:
        return 0
    finally:
        with suppress(psutil.NoSuchProcess):
            for process in (*server.children(recursive=True), server):
                with suppress(psutil.NoSuchProcess):
                    process.terminate()


def _links(store: "Store") -> str:
    from selection.tracking.views import ranked_links

    lines = []
    for experiment in [each for each in store.experiments() if each.name != "Default"] or store.experiments():
        links = ranked_links(store, experiment.experiment_id)
        lines += [f"{experiment.name}: {link}" + (f"  ({what})" if len(links) > 1 else "") for what, link in links]
    return for_terminal("\n".join(lines))


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
