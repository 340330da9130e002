import pytest
from helpers import write

from selection.base.registry import Registry

OWN = """
from selection.core.losses.base import RowLoss
from selection.core.losses.zero_one import ZeroOne

class Vague(RowLoss):
    name = "vague"

    def per_row(self, y, predicted):
        return abs(predicted - y)

class Copy(ZeroOne):
    pass
"""


@pytest.fixture(autouse=True)
def _own_package(tmp_path, monkeypatch):
    write(str(tmp_path / "own_kinds/losses.py"), OWN)
    monkeypatch.syspath_prepend(tmp_path)


def test_what_is_left_undeclared_is_named():
    with pytest.raises(TypeError, match=r"own_kinds\.losses\.Vague must declare best_constant, needs, words\."):
        list(Registry("own_kinds", ["losses.Vague"]))


def test_a_name_is_registered_once():
    with pytest.raises(TypeError, match="'zero_one', which is taken"):
        list(Registry("own_kinds", ["losses.ZeroOne", "losses.Copy"]))
