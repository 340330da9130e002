"""Small files that would take all memory, or never end."""

import pytest
from helpers import refusal, untracked, write

LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{i}: &a{i} [{', '.join([f'*a{i - 1}'] * 9)}]\n" for i in range(1, 12))
DEEP_BY_ALIASES = "a0: &a0 [x]\n" + "".join(f"a{i}: &a{i} [*a{i - 1}]\n" for i in range(1, 200))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (LAUGHS, "line 6: more than 50,000 values"),
        ("a: " + "[" * 100_000, "line 1: "),
        ("a: " + "[" * 40 + "]" * 40, "line 1: nested more than 32 deep"),
        (DEEP_BY_ALIASES, "line 32: nested more than 32 deep"),
        ("a: &a {b: [*a]}", "*a is inside what it stands for"),
        ("defaults: [mine]", "includes itself"),
        ("name: ${seed}\nseed: ${name}", "Recursive interpolation"),
    ],
    ids=["aliases", "endless brackets", "brackets", "deep aliases", "cycle", "defaults", "interpolation"],
)
def test_a_file_past_a_limit_is_refused(text, expected):
    write("experiments/mine.yaml", text)
    assert expected in refusal("experiments=mine")


def test_an_override_nested_too_deep_is_refused():
    assert "nested more than 32 deep" in refusal("seed=" + "[" * 500 + "]" * 500)


def test_aliases_within_the_limits_are_read():
    ridge = "{estimator: {_target_: sklearn.linear_model.Ridge}, grid: {alpha: [1, 2]}}"
    write("experiments/mine.yaml", f"families:\n  a: &shared {ridge}\n  b: {{<<: *shared, scale: true}}")
    assert len(untracked("experiments=mine")["candidates"]) == 4
