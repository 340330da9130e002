"""Turn a finished study, or a dry run's plan, into the plain record that is printed as JSON and stored."""

from typing import cast

import numpy as np

from selection.assess.estimates import last_value
from selection.assess.estimates.ties import tied_with_winner
from selection.assess.scored_model import ScoredModel
from selection.assess.study import Study
from selection.base.workers import single_threaded
from selection.config.plan import Plan
from selection.core import result as record
from selection.core.json_values import as_json, params_as_json
from selection.core.losses.base import RowLoss
from selection.engines import refit
from selection.jobs.provenance import environment
from selection.search.blend import BlendGrid
from selection.search.methods.filter import highest_first
from selection.search.selection import Candidate, Path


def describe_run(plan: Plan, study: Study, notices: list[str]) -> record.Result:
    settings, selection = plan.settings, study.selection
    result = {
        "format": record.FORMAT,
        "run_id": None,  # until the store has given one
        "name": settings.name,
        "loss": study.loss.name,
        "rule": settings.rule,
        "seed": settings.seed,
        "delta": settings.bounds.delta,
        "data": plan.describe_data(),
        "cv": plan.describe_folds(),
        "features": settings.features.name,
        "best": _best(study),
        "baseline": _baseline(study),
        "candidates": _candidates(study),
        "blend": _blend(study),
        "engines": [_engine_use(path) for path in selection.paths],
        "path": [step for path in selection.paths if not path.grid.fitted_together for step in _path(study, path)],
        "ranking": _ranking(study),
        **study.parts,
        "notices": [
            *notices,
            *(bound["warning"] for bound in study.parts["bounds"] if "warning" in bound),
            *(caution["text"] for caution in study.parts["cautions"]),
        ],
        "environment": environment(settings),
        "estimate": estimate_of(study),
        "evaluates": None,
    }
    return cast(record.Result, as_json(result))


def describe_plan(plan: Plan) -> record.DryRun:
    """Return a dry run's record: the data and folds, and a forecast of the fits and seconds that the run would take."""
    search, splits = plan.search, plan.data.splits
    folds = len(splits.folds) * (1 + plan.settings.permutations) + sum(map(len, splits.inner))
    families: list[record.PlannedFamily] = []
    seconds = sum(search.seconds)
    for grid in search.procedure.grids:
        with single_threaded():
            refit_share, refit_seconds, choice = search.forecast(grid).refits()
        seconds += refit_seconds
        fits = search.evaluations * len(grid) * folds
        families.append(
            {
                "family": grid.name,
                "grid": [params_as_json(point) for point in grid.points],
                "engine": refit.NAME if refit_share == 1 else choice.name,
                "reason": choice.reason if refit_share else None,
                "fits": fits,
                "refitted": round(refit_share * fits),
            }
        )
    winners = 1 + len(splits.inner)  # each is refitted
    dry_run: record.DryRun = {
        "format": record.FORMAT,
        "dry_run": True,
        "loss": search.procedure.loss.name,
        "data": plan.describe_data(),
        "cv": plan.describe_folds(),
        "outer": plan.data.describe_folds(splits.outer, plan.settings.outer.name) if splits.outer else None,
        "test_rows": len(plan.data.test_rows or ()),
        "families": families,
        "subsets": search.evaluations,
        "fits": search.evaluations * search.procedure.grid_points * folds + winners,
        "seconds": float(f"{seconds * (1 + plan.further_searches):.2g}"),
        "memory": int(float(f"{plan.expected_bytes:.2g}")),
    }
    return cast(record.DryRun, as_json(dry_run))


def _scored(study: Study, candidate: Candidate) -> record.Scored:
    return {
        "family": candidate.family,
        "params": params_as_json(candidate.params),
        "features": study.data.names(candidate.subset),
        "cv_error": candidate.error,
        "se": candidate.se,
        "engine": candidate.engine,
    }


def _best(study: Study) -> record.Best:
    winner, problem = study.selection.winner, study.problem
    rmse = r2 = None
    if not problem.class_count:
        y, weights = problem.held_out_y, problem.held_out_weights
        squared = np.average(np.square(winner.predictions - y), weights=weights)
        variance = np.average(np.square(y - np.average(y, weights=weights)), weights=weights)
        rmse, r2 = np.sqrt(squared), 1 - squared / variance if np.ptp(y) else None
    best = {
        **_scored(study, winner),
        "used_features": study.data.names(study.used_features),
        "scaled": winner.path.grid.scale,
        "training_error": study.training_error,
        "rmse": rmse,
        "r2": r2,
    }
    return cast(record.Best, best)


def _baseline(study: Study) -> record.Baseline:
    """Return the errors of guesses that use no feature: the best constant, and in time order the last value seen."""
    problem, loss = study.problem, study.loss
    guess = None
    if isinstance(loss, RowLoss) and loss.needs in ("value", "label"):
        constant = loss.best_constant(problem.fit_y, problem.class_count, problem.fit_weights)
        (guess,) = problem.labelled(constant[None]).tolist()
    return {
        "cv_error": study.scoring.baseline,
        "last_value_error": last_value.on_folds(study, problem),
        "guess": guess,
    }


def _candidates(study: Study) -> list[record.CandidateEntry]:
    tied = tied_with_winner(study)
    return [
        {**_scored(study, candidate), "failure": candidate.failure, "tied_with_best": index in tied}
        for index, candidate in enumerate(study.selection.candidates)
    ]


def _blend(study: Study) -> list[record.BlendMember] | None:
    """Return the blend's members, the heaviest first, whether or not it won."""
    if not isinstance(grid := study.selection.paths[-1].grid, BlendGrid):
        return None
    return [
        {
            "family": member.grid.name,
            "params": params_as_json(member.grid.points[0]),
            "features": study.data.names(member.subset),
            "weight": member.weight,
        }
        for member in sorted(grid.members, key=lambda member: -member.weight)
    ]


def _engine_use(path: Path) -> record.EngineUse:
    """Return which engine served a family, and how many of its fits were refitted instead, and why."""
    fits = sum(scores.fold_errors.size for scores in path.archive)
    refitted = sum(int(scores.refitted.sum()) for scores in path.archive)
    engine = refit.NAME if refitted == fits else path.engine
    reason = path.reason if refitted else None
    return {"family": path.grid.name, "engine": engine, "cells": fits, "refitted": refitted, "reason": reason}


def _path(study: Study, path: Path) -> list[record.PathStep]:
    """Return the steps of one family's feature search, each at its best grid point."""
    selection, features = study.selection, study.data.dataset.features
    steps: list[record.PathStep] = []
    for step in path.steps:
        best = selection.best_at(path, step)
        steps.append({**_scored(study, best), "changed": None if step.changed is None else features[step.changed]})
    empty: record.PathStep = {
        "family": path.grid.name,
        "params": {},
        "features": [],
        "cv_error": selection.scoring.baseline,
        "se": None,
        "engine": None,
        "changed": None,
    }
    return study.search.procedure.method.reported_path(steps, empty, selection.space)


def _ranking(study: Study) -> list[record.RankedFeature]:
    """Return a filter method's features with their scores, highest first; or none for another method."""
    ranking, features = study.selection.space.ranking, study.data.dataset.features
    if ranking is None:
        return []
    scores, name = ranking.scores, ranking.score_name
    entries = [{"feature": features[feature], name: scores[feature]} for feature in highest_first(scores)]
    return cast(list[record.RankedFeature], entries)


def estimate_of(study: ScoredModel) -> record.Estimate | None:
    """Return the estimate of the error on new rows that the run leads with, if it has one."""
    if study.leading is None:
        return None
    part = study.parts[study.leading]
    return {
        "kind": study.leading,
        "error": part["error"],
        "low": part["low"],
        "high": part["high"],
        "per": study.data.mean_is_per(study.leading_evidence.problem.folds),
    }
