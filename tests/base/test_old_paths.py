"""A pickle names a class or function by the module that defined it in format 1."""

import pickle

import pytest

import selection

HOMES = {
    "Backward": "features",
    "Family": "family",
    "Forward": "features",
    "LocallyWeightedRegression": "models.local",
    "MutualInfo": "features",
    "PolynomialRegression": "models.polynomial",
    "SelectionCV": "estimator",
    "SelectionError": "errors",
    "mutual_information": "information",
    "run": "launch",
}


@pytest.mark.parametrize("name", HOMES)
def test_a_pickled_public_name_is_found(name):
    pickled = f"cselection.{HOMES[name]}\n{name}\n.".encode()  # protocol 0: one global, by module and name
    assert pickle.loads(pickled) is getattr(selection, name)
