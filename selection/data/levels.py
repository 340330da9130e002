"""One level under several spellings."""

import unicodedata
from collections.abc import Sequence

import numpy as np
import pandas as pd

from selection.base import limits
from selection.base.errors import SelectionError, listing, notice
from selection.core.table import number_key, sole_by
from selection.data.column import Column

_BOOLEANS = {"true": ("yes", "on", "1"), "false": ("no", "off", "0")}


def spelling_key(level: str) -> str:
    """What is left of a label without its case, spacing, width and final period."""
    return "".join(unicodedata.normalize("NFKC", level).casefold().split()).rstrip(".")


def merge_spellings(levels: pd.Categorical, column: Column, is_label: bool) -> pd.Categorical:
    """A rare other spelling of a label is a slip. Two common ones may be meant, like Aa and aa."""
    names = levels.categories.tolist()
    counts = np.bincount(levels.codes[levels.codes >= 0], minlength=len(names))
    usual: dict[str, int] = {}
    merged, apart = {}, []
    for code in np.argsort(-counts, kind="stable"):
        main = usual.setdefault(spelling_key(names[code]), code)
        if main != code:
            pair = names[code], names[main]
            if counts[code] <= counts[main] / 10:
                merged[pair[0]] = pair[1]
            else:
                apart.append("{!r} and {!r}".format(*pair))
    if apart and is_label:
        raise SelectionError(
            f"{column}: the labels {listing(apart, 3)} differ only in case or spacing. "
            "Spell them alike, or name the column in data.categorical if they really differ."
        )
    if apart:
        notice(f"{column}: {listing(apart, 3)} differ only in case or spacing, and count as different levels.")
    if merged:
        slips = listing((f"{rare!r} as {main!r}" for rare, main in merged.items()), 3)
        notice(f"{column}: read {slips} (data.categorical keeps a column's spellings apart).")
    if len(counts) - len(merged) > limits.LEVELS and not is_label:
        notice(
            f"{column} has {len(counts) - len(merged):,} levels; for a family that needs indicators, the "
            f"{limits.LEVELS} most frequent get one, and the rest count as one. data.drop leaves a column out."
        )
    return _renamed(levels, merged)


def levels_meant(written: str, levels: Sequence[str]) -> list[str]:
    """Those that a config's value names, in any spelling. YAML has made a bare yes or no into True or False."""
    same = [level for level in levels if number_key(spelling_key(level)) == number_key(spelling_key(written))]
    return same or [level for level in levels if spelling_key(level) in _BOOLEANS.get(written.casefold(), ())]


def as_known(levels: pd.Categorical, known: list[str]) -> pd.Categorical:
    """A further file's levels under the first file's spellings, where only one can be meant."""
    exact, renames = set(known), dict[str, str]()
    for key in (number_key, spelling_key):
        only = sole_by(key, known)
        renames |= {level: only[key(level)] for level in levels.categories if level not in exact and key(level) in only}
    return _renamed(levels, renames)


def _renamed(levels: pd.Categorical, renames: dict[str, str]) -> pd.Categorical:
    if not renames:
        return levels
    codes, names = pd.factorize(np.array([renames.get(level, level) for level in levels.categories], object))
    return pd.Categorical.from_codes(np.append(codes, -1)[levels.codes], pd.Index(names, dtype=object))
