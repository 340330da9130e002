"""The blend is scored without seeing its own rows, and the model that is shipped is the average that was scored."""

import io

import numpy as np
import pandas as pd
import pytest
from helpers import bound, refusal, untracked, write
from pages import Page, artifacts_of
from pytest import approx
from samples import Sample, classes, numbers
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from selection.config.compose import compose, plain
from selection.config.hydra_adapter import Loader
from selection.config.plan import make_plan
from selection.config.validate import validate
from selection.core.outputs import model_output
from selection.report.terminal.summary import terminal_summary
from selection.search import blend

RANDOM = np.random.default_rng(0)
X = RANDOM.uniform(-2, 2, (300, 3)).round(5)
CURVED = Sample(X, (X @ [1, 1, 1] + 1.2 * np.sin(2 * X[:, 0]) + RANDOM.normal(0, 0.5, 300)).round(5))
PAIR = "families=[linear,knn]", "families.knn.grid.n_neighbors=[3]", "cv.folds=5", "blend=true"
MODELS = LinearRegression(), make_pipeline(StandardScaler(), KNeighborsRegressor(3))


def searched(*overrides):
    return make_plan(validate(plain(compose(Loader(), ["tracking.enabled=false", *overrides]).config))).search.run()


def greedy(predictions, y):
    counts, tried = np.zeros(len(predictions)), []
    for step in range(1, 21):
        errors = [np.square((counts + one) @ predictions / step - y).mean() for one in np.eye(len(counts))]
        counts[np.argmin(errors)] += 1
        tried.append((round(min(errors), 12), step, counts / step))
    return min(tried)[2]


def test_each_fold_gets_the_weights_of_the_others_as_in_a_plain_loop():
    result, y, folds = untracked(*CURVED.write(), *PAIR), CURVED.y, KFold(5, shuffle=True, random_state=0)
    held_out = np.array([cross_val_predict(model, X, y, cv=folds) for model in MODELS])
    errors = [np.square(greedy(held_out[:, a], y[a]) @ held_out[:, b] - y[b]).mean() for a, b in folds.split(X)]
    assert result["best"]["family"] == "blend" and result["best"]["cv_error"] == approx(np.mean(errors))
    weights = {each["family"]: each["weight"] for each in result["blend"]}
    assert [weights["linear"], weights["knn"]] == approx(greedy(held_out, y))
    assert f"{weights['knn']:.0%} knn, 3 neighbours" in terminal_summary(result).splitlines()[0]
    assert all("does not cover a blend" in bound(result, name)["reason"] for name in ("kfold", "cv_normal"))


@pytest.mark.parametrize("strategy", ["cv=kfold cv.repeats=2", "cv=time", "cv=time cv.gap=30", "cv=holdout", "cv=loo"])
def test_no_rows_target_moves_the_weights_that_score_it(strategy):
    selection = searched(*CURVED.write(), *PAIR[:2], *strategy.split())
    bests, problem = [selection.best_of(path) for path in selection.paths], selection.problem
    row = problem.folds.test(len(problem.folds) // 2)[-1]
    before = blend._Mixer(selection, "auto").cross_fitted(bests)  # noqa: SLF001
    problem.held_out_y[problem.folds.held_out == row] += 1000
    after = blend._Mixer(selection, "auto").cross_fitted(bests)  # noqa: SLF001
    folds = problem.folds
    is_own = folds.held_out == row
    if "time" in strategy:  # nor of any fold whose training ends before it, but for those with no rows to learn from
        ends = np.array([folds.train(fold).max() for fold in folds.held_out_folds])
        is_own |= (folds.held_out[0] <= ends) & (ends < row)
    assert (before == after)[is_own].all() and (before != after).any()


def mixed_table(classifies):
    rows = pd.DataFrame(X, columns=list("abc")).assign(kind=RANDOM.choice(list("uvw"), 300), w=1 + np.arange(300) % 3)
    y = CURVED.y + 2 * (rows["kind"] == "u") * X[:, 1]
    rows.loc[::17, "c"] = np.nan
    rows.assign(y=pd.qcut(y, classifies, labels=list("xyz")[:classifies]) if classifies else y).to_csv(
        "t.csv", index=False
    )
    return (
        "data.path=t.csv",
        "data.target=y",
        "families.boosting.grid={max_leaf_nodes:[4],max_iter:[5,15]}",
        "cv.folds=3",
    )


@pytest.mark.parametrize(
    ("classifies", "settings"),
    [
        (0, "families=[ridge,spline,svm,boosting] families.svm.grid.C=0.2 data.weight=w"),
        (0, "families=[ridge,knn,boosting] features=forward features.max_features=3"),
        (2, "families=[logistic,svm,knn,boosting]"),
        (2, "families=[spline,knn,boosting] loss=auc_error"),
        (3, "families=[lasso,knn,boosting] loss=brier"),
    ],
)
def test_the_refitted_blend_gives_its_members_held_out_predictions_by_their_weights(classifies, settings):
    selection = searched(*mixed_table(classifies), *settings.split(), "blend=true")
    problem, path, mixer = selection.problem, selection.paths[-1], blend._Mixer(selection, "auto")  # noqa: SLF001
    bests = {best.family: best for best in map(selection.best_of, selection.paths[:-1])}
    expected = sum(each.weight * mixer.averaged(bests[each.grid.name]) for each in path.grid.members)
    vars(selection)["winner"] = selection.best_of(path)
    rows = pd.read_csv("t.csv").iloc[problem.folds.test(1)]
    found = model_output(selection.refit(fold=1), rows, "probability", problem.classes)
    assert len(path.grid.members) > 1 and found == approx(expected[problem.folds.span(1)], abs=1e-5)
    assert len(selection.winner.subset) <= selection.space.largest


@pytest.mark.slow
def test_a_blend_that_wins_predicts_explains_replays_and_is_nested(cli, store):
    result = cli.json(*CURVED.write(), *PAIR, "cv@outer=kfold", "outer.folds=3", "permutations=2")
    assert "blend" in {fold["family"] for fold in result["nested"]["folds"]} and len(result["importance"]) == 3
    weights = {each["family"]: each["weight"] for each in result["blend"]}
    expected = [weights["linear"], weights["knn"]] @ np.array([model.fit(X, CURVED.y).predict(X) for model in MODELS])
    assert pd.read_csv(io.StringIO(cli("predict", result["run_id"], "sample.csv")))["prediction"].to_numpy() == approx(
        expected
    )
    assert "bit for bit" in cli("reproduce", result["run_id"], "tracking.enabled=false")
    assert cli.json("reproduce", result["run_id"], "engine=refit", "tracking.enabled=false")["reproduction"]["matches"]
    methods = Page(artifacts_of(result) / "report.html").section("Methods")
    assert "was the blend of" in methods and f"(3 neighbours) with the weight {weights['knn']:.3g}" in methods
    assert not any("could not be stored" in notice for notice in result["notices"])


def test_under_a_filter_a_folds_blend_is_refitted_on_that_folds_own_features():
    sample = numbers(90, weights=(1, 1, *[0] * 100))
    selection = searched(*sample.write(), *PAIR, "features=f_test", "features.k=12")
    problem, path = selection.problem, selection.paths[-1]
    bests = list(map(selection.best_of, selection.paths))
    expected = sum(member.weight * best.predictions for member, best in zip(path.grid.members, bests[:2], strict=True))
    vars(selection)["winner"] = bests[-1]
    rows = pd.read_csv("sample.csv").iloc[problem.folds.test(1)]
    assert bests[-1].step.subset_of(1) != bests[-1].subset
    assert selection.refit(fold=1).predict(rows) == approx(expected[problem.folds.span(1)])


def test_a_blend_of_one_is_that_candidate_and_never_wins():
    result = untracked(*numbers(200).write(), "families=[linear]", "blend=true")
    assert result["best"]["family"] == "linear" and len({each["cv_error"] for each in result["candidates"]}) == 1


def test_on_noise_the_blend_is_not_flattered_by_its_members_luck():
    errors = []
    for seed in range(6):
        sample = classes(80, shares=(0.5,), weights=(0,) * 5, seed=seed)
        result = untracked(*sample.write(), "families=[knn,svm,logistic]", "blend=true", "cv.folds=5")
        errors.append(
            [result["candidates"][-1]["cv_error"], min(each["cv_error"] for each in result["candidates"][:-1])]
        )
    blended, luckiest = np.mean(errors, axis=0)
    assert blended > luckiest + 0.01


def test_a_family_of_that_name_is_refused():
    write("conf/families/blend.yaml", "estimator: {_target_: sklearn.linear_model.Ridge}")
    assert "Rename your own" in refusal("families=[blend,linear]", "blend=true")
