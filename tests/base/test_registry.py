import pytest
from helpers import write

from selection.base.registry import Registry
from selection.base.section import config_key, config_keys
from selection.core.strategies.shuffled import KFold

OWN = """
from selection.core.losses.base import RowLoss
from selection.core.losses.classification import ZeroOne

class Vague(RowLoss):
    name = "vague"
    needs = "values"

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


def test_keys_outside_a_dataclass_are_not_passed_over():
    class Gapped(KFold):
        gap: int = config_key(int, 1)

    with pytest.raises(TypeError, match="Gapped must be a @dataclass"):
        config_keys(Gapped)
