import os
import shutil

import pytest
from helpers import Cli
from hypothesis import HealthCheck, Phase, settings

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
os.environ["MLFLOW_MODEL_CATALOG_URI"] = ""
os.environ.pop("MLFLOW_TRACKING_URI", None)

settings.register_profile(
    "seeded",
    phases=[Phase.explicit, Phase.generate],
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=25,
    suppress_health_check=list(HealthCheck),
)
settings.register_profile("long", settings.get_profile("seeded"), max_examples=400)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def cli(capsys):
    return Cli(capsys)


@pytest.fixture(scope="session")
def _empty_store(tmp_path_factory):
    from selection.tracking.opening import open_store

    file = tmp_path_factory.mktemp("empty") / "mlflow.db"
    open_store(str(file))
    return file


@pytest.fixture
def store(_empty_store, _in_a_scratch_folder):
    """An empty store in the working folder. Copying one is seconds quicker than making one."""
    shutil.copy(_empty_store, "mlflow.db")


def pytest_sessionfinish(session):
    """CI has the reference data, a browser and the servers, so there a skip is a failure."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("SELECTION_FORBID_SKIPS") and reporter and reporter.stats.get("skipped"):
        reporter.write_line("\nTests were skipped, which SELECTION_FORBID_SKIPS does not allow.", red=True)
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
