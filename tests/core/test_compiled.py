import os
import subprocess
import sys

import pytest

PREDICT = """
import numpy as np
from selection import LocallyWeightedRegression

random = np.random.default_rng(0)
for columns in 1, 5, 9, 20:
    X, y, queries = (random.normal(size=size) for size in [(45, columns), 45, (20, columns)])
    print(LocallyWeightedRegression(tau=5).fit(X, y).predict(queries).tolist())
"""


@pytest.mark.thorough
def test_the_process_that_compiles_gets_the_same_bits_as_later_ones(tmp_path):
    command, environment = [sys.executable, "-c", PREDICT], os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    compiling = subprocess.check_output(command, env=environment)
    assert list((tmp_path / "cache").rglob("*.nbc"))
    assert subprocess.check_output(command, env=environment) == compiling
