"""Read LIBSVM text, whose lines are like `1 qid:7 3:0.5 12:1`, into a sparse matrix and its targets."""

import io
import itertools
import re
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from selection.base import limits
from selection.base.errors import SelectionError, listing
from selection.data.formats.text import lines_of

_LINE = re.compile(r"[-+\d.eE]++(\s++(qid|\d++):[-+\w.]++)*+\s*(#.*)?")  # a label, index:value pairs, a comment
_QUERY = re.compile(rb"^[ \t]*+[^\s#]++[ \t]++qid:([^\s#]++)", re.MULTILINE)
_SAMPLE_LINES = 20
_MATCHED_LINES = 3  # a fault further down is reported as faulty LIBSVM, and not read as a table


@dataclass(frozen=True)
class SparseFile:
    """The content of a LIBSVM file."""

    label: str  # how messages name the file
    X: sparse.csr_matrix  # column j holds the file's index j, so column 0 is usually empty
    y: np.ndarray
    queries: np.ndarray  # the query id (qid) of each row that has one


def is_libsvm(text: bytes) -> bool:
    sample = [line.strip() for line in itertools.islice(lines_of(text), _SAMPLE_LINES)]
    lines = [line for line in sample if line and not line.startswith("#")]
    has_pairs = any(":" in line for line in lines)
    return has_pairs and all(_LINE.fullmatch(line) for line in lines[:_MATCHED_LINES])


def read_libsvm(text: bytes, label: str) -> SparseFile:
    try:
        X, y, queries = _load(text)
    except (ValueError, OverflowError) as error:
        raise SelectionError(
            f"{label} is not valid LIBSVM ({error}). Each line is a label, then index:value by rising index."
        ) from None
    if X.shape[1] - 1 > limits.LIBSVM_INDEX:
        raise SelectionError(
            f"{label} has indices past the limit of {limits.LIBSVM_INDEX:,}. Number its features from 1."
        )
    _check_finite(X, y, label)
    return SparseFile(label, X, y, queries)


def _load(text: bytes) -> tuple[sparse.csr_matrix, np.ndarray, np.ndarray]:
    """Return X, y and the query ids. scikit-learn would take quadratic time over the ids, so a regex finds them."""
    from sklearn.datasets import load_svmlight_file

    X, y = load_svmlight_file(io.BytesIO(text), zero_based=True)
    queries = _QUERY.findall(text) if b"qid:" in text else []
    return X, y, np.array([query.decode() for query in queries], object)


def _check_finite(X: sparse.csr_matrix, y: np.ndarray, label: str) -> None:
    with_bad_label = np.flatnonzero(~np.isfinite(y))
    with_bad_value = X.tocoo().row[~np.isfinite(X.data)]
    rows = np.union1d(with_bad_label, with_bad_value)
    if len(rows):
        raise SelectionError(f"{label}, row {listing(rows + 1)}: a value is infinite or NaN. Correct it.")
