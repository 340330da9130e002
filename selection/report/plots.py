"""A run's plots."""

from dataclasses import replace
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

from selection.core.folds import Folds
from selection.engines.base import Batch
from selection.jobs.findings import Findings
from selection.report.canvas import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    RED,
    label,
    log_axis,
    mark_winner,
    name_rows,
    panels,
    spans_decades,
)
from selection.report.text import model_text, settings_text
from selection.search.scoring import Evaluator
from selection.search.selection import Candidate
from selection.theory.surrogates import surrogate_losses

Result = dict[str, Any]
_MOST_ROWS = 30  # of names in one plot
_MOST_POINTS = 2_000


def draw_all(found: Findings, result: Result, folder: Path) -> None:
    folder.mkdir(parents=True)
    for draw in (_grid, _path, _ranking, _fold_errors, _stability, _bounds, _fit, _surrogates):
        draw(found, result, folder / f"{draw.__name__[1:]}.png")


def _floats(entries: list[dict[str, Any]], key: str) -> np.ndarray:
    return np.array([entry[key] for entry in entries], dtype=float)


def _band(axes: Any, x: Any, error: np.ndarray, se: np.ndarray, name: str, colour: Any) -> None:
    axes.plot(x, error, "o-" if len(x) <= 60 else "-", color=colour, markersize=3.5, label=name)
    axes.fill_between(x, np.maximum(error - se, error / 10), error + se, color=colour, alpha=0.15, linewidth=0)


def _training_errors(found: Findings, candidates: list[Candidate]) -> np.ndarray:
    """Each grid point's error on the rows that it is fitted on: one more fold, through the same engine."""
    problem, rows = found.selection.problem, np.arange(len(found.plan.splits.used))
    itself = replace(problem, folds=Folds.of(problem.table.rows, [(rows, rows)]))
    evaluator = Evaluator(itself, candidates[0].path.grid, found.selection.scoring, found.plan.settings.engine)
    return evaluator.best_of(Batch([candidates[0].step.subset])).errors


def _grid(found: Findings, result: Result, file: Path) -> None:
    selection = found.selection
    paths = [path for path in selection.paths if len(path.grid) > 1]
    if not paths:
        return
    with panels(file, len(paths), 5.5 if len(paths) > 1 else 7, 3.8, across=2) as all_axes:
        for axes, path in zip(all_axes, paths, strict=True):
            candidates = [each for each in selection.candidates if each.path is path]
            texts = pd.DataFrame([{k: repr(v) for k, v in point.items()} for point in path.grid.points])
            key = texts.nunique().idxmax()  # the parameter with the most values is the axis; the rest are lines
            values = [each.params[key] for each in candidates]
            numeric = all(isinstance(value, Real) and np.isfinite(float(value)) for value in values)
            x = np.array(values, dtype=float) if numeric else pd.factorize(texts[key])[0]
            errors, se = np.array([[each.error, each.se] for each in candidates]).T
            training = _training_errors(found, candidates)
            lines = np.array([settings_text({k: v for k, v in each.params.items() if k != key}) for each in candidates])
            leading = list(dict.fromkeys(lines[np.argsort(errors)]))[:6]
            for place, line in enumerate(leading):
                on = np.flatnonzero(lines == line)[np.argsort(x[lines == line])]
                _band(axes, x[on], errors[on], se[on], label(line or "cv_error ± se"), f"C{place}")
                axes.plot(
                    x[on], training[on], "--", color=f"C{place}", linewidth=1, label=None if place else "training error"
                )
            for each, at in zip(candidates, x, strict=True):
                if each.same_as(selection.winner):
                    mark_winner(axes, at, each.error)
            if not numeric:
                axes.set_xticks(x, [label(value, 14) for value in values])
            elif spans_decades(values):
                log_axis(axes.xaxis)
            elif all(isinstance(value, int) for value in values):
                axes.xaxis.set_major_locator(MaxNLocator(integer=True))
            if spans_decades(errors.tolist(), 100):
                log_axis(axes.yaxis)
                axes.set_ylim(bottom=np.nanmin(errors) / 10)
            axes.set(title=label(path.grid.name), xlabel=label(key), ylabel=result["loss"])
            axes.legend()


def _path(found: Findings, result: Result, file: Path) -> None:
    if not found.selection.reach.adaptive:
        return
    names, best = [path.grid.name for path in found.selection.paths], result["best"]
    steps = len(result["path"]) // len(names)
    sign = "+" if result["features"] == "forward" else "−"
    with panels(file, len(names), 7, 1.3 + 0.19 * min(steps, 45), across=2) as all_axes:
        for axes, name in zip(all_axes, names, strict=True):
            path = [step for step in result["path"] if step["family"] == name]
            errors, se, y = _floats(path, "cv_error"), _floats(path, "se"), np.arange(steps)
            axes.plot(errors, y, "o-" if steps <= 45 else "-", color=BLUE, markersize=3.5, label="cv_error ± se")
            axes.fill_betweenx(
                y, np.maximum(errors - se, errors / 10), errors + se, color=BLUE, alpha=0.15, linewidth=0
            )
            won = [i for i, step in enumerate(path) if name == best["family"] and step["features"] == best["features"]]
            if won:
                mark_winner(axes, best["cv_error"], won[0])
            every = -(-steps // 45)  # a long path names some steps, always with the winner's
            shown = y[(won[0] if won else 0) % every :: every]
            moves = [f"{sign} {label(step['changed'], 32)}" if step["changed"] else "" for step in path]
            axes.set_yticks(shown, [f"{moves[i]}  ({len(path[i]['features'])})" for i in shown])
            axes.set_ylim(steps - 0.4, -0.6)
            axes.axvline(result["baseline"]["cv_error"], color=GREY, linestyle=":", label="baseline")
            if spans_decades(errors.tolist(), 100):
                log_axis(axes.xaxis)
            axes.set(
                title=f"{label(name, 24)}: {result['features']} search", xlabel=result["loss"], ylabel="step (features)"
            )
            axes.legend()


def _bars(axes: Any, entries: list[dict[str, Any]], key: str, chosen: list[str], title: str) -> None:
    shown, winners = entries[:_MOST_ROWS], set(chosen)
    colours = [BLUE if entry["feature"] in winners else "#bbbbbb" for entry in shown]
    axes.barh(range(len(shown)), _floats(shown, key), color=colours)
    name_rows(axes, [entry["feature"] for entry in shown])
    axes.set_title(title + (f"\nfirst {len(shown)} of {len(entries):,}" if len(entries) > len(shown) else ""))


def _ranking(found: Findings, result: Result, file: Path) -> None:
    if not result["ranking"]:
        return
    best = result["best"]
    with panels(file, 2, 5.8, max(3.8, 1.3 + 0.19 * min(len(result["ranking"]), _MOST_ROWS)), across=2) as (
        left,
        right,
    ):
        _bars(left, result["ranking"], "bits", best["features"], "Mutual information (blue: chosen)")
        left.set_xlabel("bits")
        for place, path in enumerate(found.selection.paths):
            steps = [step for step in result["path"] if step["family"] == path.grid.name]
            sizes = [len(step["features"]) for step in steps]
            _band(
                right,
                sizes,
                _floats(steps, "cv_error"),
                _floats(steps, "se"),
                f"{label(path.grid.name)} ± se",
                f"C{place}",
            )
        mark_winner(right, len(best["features"]), best["cv_error"])
        right.axhline(result["baseline"]["cv_error"], color=GREY, linestyle=":", label="baseline")
        if spans_decades(sizes):
            log_axis(right.xaxis)
        else:
            right.xaxis.set_major_locator(MaxNLocator(integer=True))
        right.set(title="cv_error against k", xlabel="k", ylabel=result["loss"])
        right.legend()


def _fold_errors(found: Findings, result: Result, file: Path) -> None:
    pairs = zip(found.selection.candidates, result["candidates"], strict=True)
    ranked = sorted((pair for pair in pairs if not pair[0].failure), key=lambda pair: pair[0].error)
    shown = [pair for place, pair in enumerate(ranked) if place < 15 or pair[0].same_as(found.selection.winner)]
    errors = np.array([candidate.fold_errors for candidate, _ in shown])
    errors = errors[:, :: -(-errors.shape[1] // 300)]
    y = np.arange(len(shown))
    jitter = np.linspace(-0.25, 0.25, errors.shape[1]) * (errors.shape[1] > 1)
    with panels(file, height=1.6 + 0.24 * len(shown)) as (axes,):
        axes.plot(errors.ravel(), (y[:, None] + jitter).ravel(), ".", color=BLUE, alpha=0.45, label="a fold")
        axes.plot([candidate.error for candidate, _ in shown], y, "|", color="black", markersize=13, label="cv_error")
        won = next(row for row, pair in enumerate(shown) if pair[0].same_as(found.selection.winner))
        mark_winner(axes, result["best"]["cv_error"], won)
        name_rows(axes, [model_text(entry) for _, entry in shown])
        some = f", best {len(shown)} of {len(ranked)}" if len(ranked) > len(shown) else ""
        axes.set(title=f"Fold errors by candidate{some}", xlabel=result["loss"])
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1))


def _stability(found: Findings, result: Result, file: Path) -> None:
    nested = result["nested"]
    if not nested or result["features"] == "all":
        return
    index = "" if nested["stability"] is None else f": {nested['stability']:.2f}"
    with panels(file, height=1.5 + 0.19 * min(len(nested["frequency"]), _MOST_ROWS)) as (axes,):
        _bars(
            axes,
            nested["frequency"],
            "share",
            result["best"]["features"],
            f"Feature stability{index} (blue: in the winner)",
        )
        axes.set(xlabel=f"share of the {len(nested['folds'])} outer folds that chose it", xlim=(0, 1))


def _bounds(found: Findings, result: Result, file: Path) -> None:
    rows = [("cv_error (optimistic)", result["best"]["cv_error"], GREY)]
    rows += [(f"{kind} error", result[kind]["error"], GREY) for kind in ("bootstrap", "nested", "test") if result[kind]]
    for bound in result["bounds"]:
        if bound["value"] is not None and bound["name"] not in ("margin", "conformal"):  # those are not errors
            other = "" if bound["of"].startswith(result["loss"]) else f", of {bound['of']}"
            other = ", clipped loss" if "clipped" in bound["of"] else other
            rows.append(
                (
                    f"{bound['name']} ({bound['kind']}{other})",
                    bound["value"],
                    GREEN if bound["kind"] == "guarantee" else ORANGE,
                )
            )
    names, values, colours = zip(*((name, value or 0.0, colour) for name, value, colour in rows), strict=True)
    baseline = result["baseline"]["cv_error"]
    edge = min(max(*values, baseline), 3 * max(baseline, values[0])) or 1.0  # a vacuous bound would dwarf the rest
    with panels(file, height=1.4 + 0.3 * len(rows)) as (axes,):
        bars = axes.barh(range(len(rows)), np.minimum(values, edge), color=colours, height=0.6)
        axes.bar_label(bars, [f"{'→ ' * (value > edge)}{value:.4g}" for value in values], padding=3)
        axes.axvline(baseline, color=RED, linestyle=":", label=f"baseline {baseline:.4g}")
        name_rows(axes, names, 44)
        axes.set(title=f"Errors and upper bounds (δ = {result['delta']})", xlabel=result["loss"], xlim=(0, edge * 1.22))
        axes.legend(loc="lower right", bbox_to_anchor=(1, 0.98))


def _fit(found: Findings, result: Result, file: Path) -> None:
    problem, model, best = found.selection.problem, found.winner.model, result["best"]
    chosen = problem.table.narrowed(found.selection.winner.step.subset)
    if chosen.features != 1 or chosen.levels or chosen.is_sparse or np.isnan(chosen.values).all():
        return
    x, y = chosen.values[problem.folds.fit_rows, 0], problem.y[problem.folds.fit_rows]
    line, every = np.linspace(np.nanmin(x), np.nanmax(x), 300), -(-len(x) // _MOST_POINTS)
    fitted = model.predict(line[:, None])
    with panels(file) as (axes,):
        if problem.classes is not None:
            fitted = pd.Index(problem.classes).get_indexer(fitted)
            axes.set_yticks(range(len(problem.classes)), [label(name, 20) for name in problem.classes])
        axes.plot(x[::every], y[::every], ".", color=BLUE, alpha=0.45)
        axes.plot(line, fitted, color=RED)
        axes.set(
            title=label(model_text(best), 70),
            xlabel=label(best["features"][0], 70),
            ylabel=label(result["data"]["target"], 45),
        )


def _surrogates(found: Findings, result: Result, file: Path) -> None:
    if (margins := found.winner.margins) is None:
        return
    line = np.linspace(min(margins.min(), -1.5), max(np.quantile(margins, 0.95), 2.5), 400)
    with panels(file) as (axes,):
        counts = axes.twinx()
        counts.hist(margins, bins=40, range=(line[0], line[-1]), color=GREY, alpha=0.25, histtype="stepfilled")
        counts.set(ylabel="training rows", ylim=(0, counts.get_ylim()[1] * 1.25))  # room for the legend
        for (name, losses), colour in zip(surrogate_losses(line).items(), (RED, BLUE, GREEN), strict=True):
            axes.plot(line, losses, color=colour, label=f"{name}: training risk {result['surrogates'][name]:.4g}")
        axes.set(title="Losses over the observed margins", xlabel="margin y·f(x)", ylabel="loss", ylim=(0, None))
        axes.legend(loc="upper right")
