"""A config key finds its column, or says which columns there are."""

import pytest
from reading import lines, message, read

from selection import SelectionError
from selection.data.sheet import find_name


def test_letter_case_must_be_exact_only_where_two_columns_match():
    assert "exact case" in message(lines("ab,AB,y", "1,2,3", "2,1,4"), drop=["Ab"])
    assert read(drop=["AB"]).features == ["ab"]


@pytest.mark.parametrize(("given", "found"), [("ab", "ab"), ("AB", "AB"), ("SIZE  mm ", "size mm")])
def test_a_name_is_found_in_a_plain_list(given, found):
    assert find_name(given, ["ab", "AB", "size mm"], "features.keep", "d.csv") == found


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("Ab", "features.keep: 'Ab' could be 'ab', 'AB'. Use the exact case."),
        ("sise", "features.keep: d.csv has no column 'sise'. Did you mean 'size'? Its columns: 'ab', 'AB', 'size'."),
    ],
)
def test_a_name_that_is_ambiguous_or_absent_is_refused(given, expected):
    with pytest.raises(SelectionError) as caught:
        find_name(given, ["ab", "AB", "size"], "features.keep", "d.csv")
    assert str(caught.value) == expected
