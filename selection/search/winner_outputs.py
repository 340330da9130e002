"""Collect every kind of held-out output of the winner (classes, probabilities, scores), where the loss needed one."""

from dataclasses import replace

from selection.core.outputs import Outputs, reported_outputs
from selection.engines.base import Batch
from selection.search.scoring import Evaluator
from selection.search.selection import Candidate, Selection


def held_out_outputs(selection: Selection, winner: Candidate, mode: str) -> Outputs:
    """Return a winner's outputs on the held-out rows. A kind that the search did not keep takes another pass."""
    problem = selection.problem
    folds, step = len(problem.folds), winner.step
    if kept := _of_all_folds(step.outputs, winner.point, folds):
        return kept
    grid = winner.path.grid.only([winner.point])
    found = {problem.output: winner.predictions}
    for output in reported_outputs(grid.build(0), problem.class_count):
        if output not in found:
            evaluator = Evaluator(replace(problem, output=output, keeps_outputs=True), grid, selection.scoring, mode)
            if step.fold_subsets:
                held_out = evaluator.predict_with_fold_subsets(step.fold_subsets)
            else:
                held_out = evaluator.predict(Batch([winner.subset]))
            if kept := _of_all_folds(held_out.outputs, 0, folds):
                return kept
            found[output] = held_out.predictions[0, 0]
    return Outputs.named(found)


def _of_all_folds(outputs: dict[tuple[int, int], Outputs], point: int, folds: int) -> Outputs | None:
    """Return one grid point's outputs joined over the folds, or None if some fold's were not kept."""
    if all((point, fold) in outputs for fold in range(folds)):
        return Outputs.joined([outputs[point, fold] for fold in range(folds)])
    return None
