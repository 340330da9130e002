"""Cross options by pairs: most faults need one or two values, and all pairs take far fewer cases than all crossings."""

from itertools import combinations, product

import pytest


def all_pairs(*options, allowed=lambda *case: True):
    """Crossings of the options, in which any two values that are `allowed` together meet. Always the same ones."""
    options = [list(values) for values in options]

    def values_at(places):
        return tuple(values[place] for values, place in zip(options, places, strict=True))

    crossings = [each for each in product(*(range(len(values)) for values in options)) if allowed(*values_at(each))]
    unmet = {each: set(combinations(enumerate(each), 2)) for each in crossings}
    chosen = []
    while any(unmet.values()):
        chosen.append(best := max(unmet, key=lambda each: len(unmet[each])))
        met = unmet.pop(best)
        for pairs in unmet.values():
            pairs -= met
    return [values_at(each) for each in sorted(chosen)]


def by_pairs(allowed=lambda *case: True, **options):
    """In place of three or more stacked `pytest.mark.parametrize`."""
    return pytest.mark.parametrize(list(options), all_pairs(*options.values(), allowed=allowed))
