"""Numba's decorators as we use them, and the small numerical loops that the engines' solvers share.

The loops are written so that LLVM vectorises them. `compiled` lets it reorder sums, and `in_order` does not.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numba import config, njit, types
from numba.core import event
from numba.extending import intrinsic

from selection.base.paths import private_cache
from selection.base.progress import work_clock


class _PausesWorkClock(event.Listener):
    """A listener that keeps the time spent compiling out of the progress bar's measure of the work."""

    def on_start(self, _: event.Event) -> None:
        work_clock.pause()

    def on_end(self, _: event.Event) -> None:
        work_clock.resume()


event.register("numba:compiler_lock", _PausesWorkClock())


def _jit(function: Callable[..., Any], fastmath: set[str]) -> Any:
    """Return the function compiled, and cached on disk if any folder can be written."""
    # Unless it is inlined, a helper is optimised again with each caller, and that copy may sum in another order.
    # Which copy runs would then depend on whether the caller was just compiled or came from the cache.
    jit = partial(njit, function, nogil=True, error_model="numpy", fastmath=fastmath, forceinline=True)
    try:
        return jit(cache=True)
    except RuntimeError:  # Numba can write neither beside the source nor in the home folder
        if (folder := private_cache("numba")) is None:
            return jit()
        config.CACHE_DIR = str(folder)
        return jit(cache=True)


# Sums may be reordered, the same way on every call; NaN and infinity keep their meaning.
compiled: Any = partial(_jit, fastmath={"reassoc", "contract", "nsz"})
in_order: Any = partial(_jit, fastmath={"contract"})

# The Taylor coefficients of exp, from the highest power down.
_EVEN = tuple(1 / math.factorial(power) for power in range(12, 0, -2))
_ODD = tuple(1 / math.factorial(power) for power in range(11, 0, -2))
_ROUNDER = 1.5 * 2.0**52  # adding it leaves the nearest integer in the low bits


def _bitcast(source: Any, target: Any) -> Any:
    """Return a function for compiled code that reads the bits of a `source` value as the type `target`."""

    def typer(typing_context: Any, value: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return builder.bitcast(arguments[0], context.get_value_type(target))

        return target(source), emit

    return intrinsic(typer)


bits_of = _bitcast(types.float64, types.int64)
float_of = _bitcast(types.int64, types.float64)
single_bits_of = _bitcast(types.float32, types.int32)


@in_order
def decay(values: np.ndarray, rate: float, cutoff: float, out: np.ndarray) -> None:
    """Set out = exp(−rate · values) to 1e-15, and to 0 where the exponent passes `cutoff` (at most 700).

    libm's exp takes one value at a time, and would be most of every engine's work. Here x = twos · ln 2 + rest, so
    exp(x) is 2 to the whole power `twos`, built from its bits, times a Taylor series in the small `rest`.
    """
    for i in range(len(values)):
        exponent = rate * values[i]
        x = -exponent if exponent < cutoff else 0.0
        shifted = x * 1.4426950408889634 + _ROUNDER  # x / ln 2
        twos = shifted - _ROUNDER
        rest = (x - twos * 0.6931471803691238) - twos * 1.9082149292705877e-10  # ln 2 in two parts, for accuracy
        square, even, odd = rest * rest, _EVEN[0], _ODD[0]
        for k in range(1, 6):  # two short chains, which the processor overlaps
            even, odd = even * square + _EVEN[k], odd * square + _ODD[k]
        series = (even * square + 1) + odd * rest
        power = float_of((bits_of(shifted) + 1023) << 52)
        out[i] = series * power if exponent < cutoff else 0.0


@compiled
def dot(a: np.ndarray, b: np.ndarray) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@compiled
def weighted_moments(columns: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    """Set out[a, b] = Σᵢ weights[i] · columns[a, i] · columns[b, i]."""
    size, rows = columns.shape
    if size > 14:  # below this, BLAS spends longer packing than multiplying
        weighted = np.empty_like(columns)
        for a in range(size):
            for i in range(rows):
                weighted[a, i] = weights[i] * columns[a, i]
        np.dot(weighted, columns.T, out)
        return
    for a in range(0, size, 2):  # 2 × 2 tiles halve the loads
        a2 = min(a + 1, size - 1)
        for b in range(0, a + 1, 2):
            b2 = min(b + 1, size - 1)
            p, q, r, s = columns[a], columns[a2], columns[b], columns[b2]
            pr = ps = qr = qs = 0.0
            for i in range(rows):
                wp, wq = weights[i] * p[i], weights[i] * q[i]
                pr += wp * r[i]
                ps += wp * s[i]
                qr += wq * r[i]
                qs += wq * s[i]
            out[a, b] = out[b, a] = pr
            out[a, b2] = out[b2, a] = ps
            out[a2, b] = out[b, a2] = qr
            out[a2, b2] = out[b2, a2] = qs


@compiled
def cholesky(matrix: np.ndarray) -> bool:
    """Overwrite the lower triangle with its Cholesky factor L. Return False if the matrix is not positive definite."""
    for a in range(len(matrix)):
        for b in range(a + 1):
            rest = matrix[a, b]
            for k in range(b):
                rest -= matrix[a, k] * matrix[b, k]
            if a > b:
                matrix[a, b] = rest / matrix[b, b]
            elif rest > 0:
                matrix[a, a] = math.sqrt(rest)
            else:
                return False
    return True


@compiled
def solve_lower(factor: np.ndarray, vector: np.ndarray) -> None:
    """Overwrite `vector` with L⁻¹ vector, where L is the lower triangle of `factor`."""
    for a in range(len(vector)):
        rest = vector[a]
        for k in range(a):
            rest -= factor[a, k] * vector[k]
        vector[a] = rest / factor[a, a]


@compiled
def solve_upper(factor: np.ndarray, vector: np.ndarray) -> None:
    """Overwrite `vector` with L⁻ᵀ vector, where L is the lower triangle of `factor`."""
    for a in range(len(vector) - 1, -1, -1):
        vector[a] /= factor[a, a]
        for k in range(a):
            vector[k] -= factor[a, k] * vector[a]
