"""Every public name has a numpydoc docstring that fits its signature, with an example that runs."""

import doctest
import inspect
import re
from functools import cached_property

import pytest
from sklearn.base import BaseEstimator

import selection
from selection import theory

HEADING = re.compile(r"^(\w[\w ]*)\n-{3,}$", re.MULTILINE)


def has_public_members(kind):
    """The methods of other classes, such as `Forward`, are hooks for the search and not for users."""
    return issubclass(kind, BaseEstimator) or kind is theory.Shattering


def is_ours(thing):
    return thing.__module__.split(".")[0] == "selection"


def function_behind(kind, name):
    """The function that defines a method or a property; None for any other attribute."""
    member = getattr(kind, name)
    if isinstance(member, property):
        return member.fget
    if isinstance(member, cached_property):
        return member.func
    if inspect.isroutine(member):
        return inspect.unwrap(member)
    return None


def public_members(kind):
    names = {name for base in kind.__mro__ if is_ours(base) for name in vars(base) if not name.startswith("_")}
    for name in sorted(names):
        function = function_behind(kind, name)
        # scikit-learn puts methods of its own, such as `set_fit_request`, on each subclass.
        if function is not None and is_ours(function):
            yield name, function


def public_objects():
    found = {}
    for module in (selection, theory):
        for name in module.__all__:
            thing = getattr(module, name)
            found[f"{module.__name__}.{name}"] = thing
            if inspect.isclass(thing) and has_public_members(thing):
                for member, function in public_members(thing):
                    found[f"{module.__name__}.{name}.{member}"] = function
    return found


def section(thing, title):
    """The text under a heading of the object's own docstring, or "" if there is no such heading."""
    _summary, *parts = HEADING.split(inspect.cleandoc(thing.__doc__ or ""))
    titles, texts = parts[::2], parts[1::2]
    return dict(zip(titles, texts, strict=True)).get(title, "")


def documented_parameters(thing):
    """The names in entries such as `rows : int`, `X, y : array-like` and `**options`."""
    names = []
    for line in section(thing, "Parameters").splitlines():
        if line and not line.startswith(" "):
            before_type = line.partition(":")[0]
            names += [name.strip(" *\\") for name in before_type.split(",")]
    return names


def declared_parameters(thing):
    if inspect.isclass(thing) and not inspect.isfunction(thing.__init__):  # a built-in one, as an exception has
        return []
    return [name for name in inspect.signature(thing).parameters if name not in ("self", "cls")]


PUBLIC = public_objects()


def test_the_walk_finds_our_members_and_no_others():
    assert {
        "selection.PolynomialRegression.fit",
        "selection.SelectionCV.predict_proba",
        "selection.SelectionCV.results_",
        "selection.theory.Shattering.shattered",
    } <= PUBLIC.keys()
    assert "selection.PolynomialRegression.score" not in PUBLIC
    assert "selection.SelectionCV.set_fit_request" not in PUBLIC


@pytest.mark.parametrize("name", PUBLIC)
def test_parameters_are_those_of_the_signature(name):
    assert documented_parameters(PUBLIC[name]) == declared_parameters(PUBLIC[name])


@pytest.mark.parametrize("name", PUBLIC)
def test_examples_print_what_they_show(name):
    text = section(PUBLIC[name], "Examples")
    test = doctest.DocTestParser().get_doctest(text, globs={}, name=name, filename=None, lineno=None)
    assert any(example.want for example in test.examples), "there is no example that prints something"

    report = []
    outcome = doctest.DocTestRunner(verbose=False).run(test, out=report.append)
    assert not outcome.failed, "".join(report)
