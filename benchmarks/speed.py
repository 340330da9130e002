"""Time each search beside its peer, on one thread: python -m benchmarks.speed [--scale] [WORKLOAD ...]"""

import argparse
import multiprocessing
import resource
import statistics
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks import workloads
from benchmarks.specialists import SPECIALISTS
from benchmarks.subsets import SUBSETS
from benchmarks.workloads import Call, Timed

WORKLOADS = workloads.WORKLOADS | SPECIALISTS | SUBSETS


def timed(call: Call) -> tuple[float, Any]:
    start = time.perf_counter()
    answer = call()
    return (answer.seconds, answer.answer) if isinstance(answer, Timed) else (time.perf_counter() - start, answer)


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def seconds(value: float) -> str:
    if value < 0.9995:
        return f"{value * 1000:.3g} ms"
    return f"{value:.3g} s" if value < 999.5 else f"{value:,.0f} s"


def median_time(call: Call) -> float:
    times = [timed(call)[0]]
    while sum(times) < 3:
        times.append(timed(call)[0])
    return statistics.median(times)


def beside_peer(name: str) -> str:
    workload = WORKLOADS[name]
    ours, peer = workload.calls(workload.rows)
    with threadpool_limits(1):
        first, answer = timed(ours)
        usual, peak = median_time(ours), peak_megabytes()
        slow, expected = timed(peer)
        if slow < 1:  # then its first call's imports would count for much
            slow = median_time(peer)
    np.testing.assert_allclose(answer, expected, workload.rtol, workload.atol * 1.001, err_msg=f"{name} disagrees")
    ratio = slow / usual
    reached = "goal" if ratio >= workload.goal else "floor" if ratio >= workload.floor else "MISSED"
    shown = f"{ratio:,.0f}×" if ratio >= 10 else f"{ratio:.2f}×"
    targets = f"{round(workload.floor, 2):,.5g} / {workload.goal:,.5g}"
    cells = (workload.title, workload.peer, seconds(slow), seconds(usual), shown, targets, reached, seconds(first))
    return "| " + " | ".join(cells) + f" | {peak:.0f} MB |"


def at_size(name: str, factor: int) -> tuple[float, float]:
    workload = WORKLOADS[name]
    workload.calls(workload.rows)[0]()  # imports and compiled code
    ours = workload.calls(workload.rows * factor)[0]
    once = timed(ours)[0]
    return once if once > 3 else median_time(ours), peak_megabytes()


def in_new_process(function: Any, *arguments: Any) -> Any:
    """So that the first call and the peak memory are this workload's own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", help=", ".join(WORKLOADS))
    parser.add_argument("--scale", action="store_true", help="time ours alone, at ten times the rows")
    options = parser.parse_args()
    if not options.scale:
        print("| workload | peer | peer's time | ours | ratio | floor / goal | reached | first call | peak memory |")
        print("|---" * 9 + "|")
        for name in options.workloads or WORKLOADS:
            print(in_new_process(beside_peer, name), flush=True)
        return
    print("| workload | rows | time | growth | peak memory |\n" + "|---" * 5 + "|")
    for name in options.workloads or workloads.WORKLOADS:
        base = in_new_process(at_size, name, 1)[0]
        for factor in (10, 1000) if name == "degrees" else (10,):
            took, peak = in_new_process(at_size, name, factor)
            rows = WORKLOADS[name].rows * factor
            print(f"| `{name}` | {rows:,} | {seconds(took)} | {took / base:,.1f}× | {peak:,.0f} MB |", flush=True)


if __name__ == "__main__":
    main()
