import gc
import os
import shutil
import signal

import pytest
from hypothesis import HealthCheck, Phase, settings

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
os.environ["MLFLOW_MODEL_CATALOG_URI"] = ""
os.environ.pop("MLFLOW_TRACKING_URI", None)
# Idle threads of OpenMP and OpenBLAS spin, on the core that the other worker needs. Their number stays as it is.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
gc.set_threshold(100_000, 5, 10)  # as the command does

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
    from helpers import Cli  # it loads NumPy, which must come after the variables above

    return Cli(capsys)


@pytest.fixture
def ctrl_c():
    """SIGINT interrupts this process and those that it starts. A shell's background jobs would ignore it."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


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


def pytest_configure(config):
    config.option.loadscopereorder = False  # or xdist would start with the files that have the most tests


def pytest_collection_modifyitems(items):
    """Files with slow tests go first, so that the workers end together."""
    slow = {item.path for item in items if item.get_closest_marker("slow")}
    items.sort(key=lambda item: item.path not in slow)
    gc.freeze()  # what has been imported lasts, and need not be searched for cycles


def pytest_sessionfinish(session):
    """CI has the reference data, a browser and the servers, so there a skip is a failure."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("SELECTION_FORBID_SKIPS") and reporter and reporter.stats.get("skipped"):
        reporter.write_line("\nTests were skipped, which SELECTION_FORBID_SKIPS does not allow.", red=True)
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
