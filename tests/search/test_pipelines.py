"""Users' own pipelines give what GridSearchCV gives on the same folds."""

import numpy as np
import pandas as pd
import pytest
from helpers import searched
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import Pipeline as SamplingPipeline
from lightgbm import LGBMClassifier
from pytest import approx
from refitting import assert_same, both, fast_share, mixed_data
from sklearn.base import clone
from sklearn.compose import ColumnTransformer, make_column_selector, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestRegressor
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.linear_model import Lasso, LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, PolynomialFeatures, StandardScaler, TargetEncoder
from sklearn.svm import SVR
from xgboost import XGBClassifier

from selection import Family, Forward, MutualInfo, SelectionCV, SelectionError
from selection.search.used_features import used_features

FOLDS = KFold(4, shuffle=True, random_state=0)
MSE = "neg_mean_squared_error"
X, Y = mixed_data(60, missing=True)
FULL, _ = mixed_data(60)
NUMBERS, MISSING = FULL[["a", "b"]].assign(c=np.cos(np.arange(60))), X[["a", "b"]]
LABELS = np.where(Y.quantile(0.7) < Y, "yes", "no")


def encoding(text, numbers, model=None):
    branches = [("text", OneHotEncoder(handle_unknown="ignore"), text), ("numbers", StandardScaler(), numbers)]
    return Pipeline([("columns", ColumnTransformer(branches)), ("model", model or Ridge())])


def by_type():
    numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    text = make_pipeline(SimpleImputer(strategy="most_frequent"), OneHotEncoder())
    kinds = make_column_selector(dtype_include="number"), make_column_selector(dtype_exclude="number")
    return make_pipeline(make_column_transformer((numbers, kinds[0]), (text, kinds[1])), Ridge())


SWAPPING = Pipeline([("reduce", PCA()), ("model", LinearRegression())])
CASES = {
    "own imputer": (
        make_pipeline(SimpleImputer(), Ridge()),
        {"simpleimputer__add_indicator": [False, True], "simpleimputer__strategy": ["mean", "median"]},
        MISSING,
    ),
    "imputer that mixes columns": (make_pipeline(KNNImputer(), Ridge()), {"knnimputer__n_neighbors": [1, 5]}, MISSING),
    "columns by name": (encoding(["kind"], ["a", "b"]), {"model__alpha": [0.1, 10]}, FULL),
    "columns by position": (encoding([2], [0, 1]), {}, FULL),
    "columns by type": (by_type(), {"ridge__alpha": [0.1, 10]}, X.fillna(np.nan)),  # pandas 2 has None
    "list of grids": (SVR(), [{"C": [1, 10], "kernel": ["linear"]}, {"gamma": [0.1, 1]}], NUMBERS),
    "swapped step": (
        SWAPPING,
        [{"reduce": ["passthrough"]}, {"reduce": [PCA()], "reduce__n_components": [1]}],
        NUMBERS,
    ),
    "swapped last step": (SWAPPING, {"model": [Ridge(), Lasso()], "model__alpha": [0.1, 9]}, NUMBERS),
    "nested pipelines": (
        Pipeline(
            [("in", make_pipeline(PolynomialFeatures(), StandardScaler())), ("out", make_pipeline(PCA(), Ridge()))]
        ),
        {"in__polynomialfeatures__degree": [1, 2], "out__ridge__alpha": [1, 30]},
        NUMBERS,
    ),
    "neighbours": (
        make_pipeline(StandardScaler(), KNeighborsRegressor()),
        {"kneighborsregressor__n_neighbors": [1, 3, 9]},
        NUMBERS,
    ),
}


@pytest.mark.parametrize("engine", ["auto", "refit"])
@pytest.mark.parametrize("case", CASES)
def test_errors_and_predictions_equal_grid_search(case, engine):
    model, grid, rows = CASES[case]
    theirs = GridSearchCV(model, grid, cv=FOLDS, scoring=MSE).fit(rows, Y)
    ours = SelectionCV([Family(model, grid)], cv=FOLDS, engine=engine).fit(rows, Y)
    assert ours.cv_results_["mean_test_score"] == approx(theirs.cv_results_["mean_test_score"], rel=1e-8)
    assert ours.predict(rows) == approx(theirs.predict(rows), rel=1e-8)


def errors_of(model, rows):
    return -cross_val_score(model, rows, Y, cv=FOLDS, scoring=MSE).mean()


def test_an_imputer_gets_the_missing_values_while_we_encode():
    own = make_pipeline(SimpleImputer(add_indicator=True), Ridge())
    rows = X.assign(kind=FULL["kind"])
    indicators = make_column_transformer((OneHotEncoder(), ["kind"]), remainder="passthrough")
    expected = errors_of(make_pipeline(indicators, own), rows)
    assert SelectionCV([Family(own)], cv=FOLDS).fit(rows, Y).best_error_ == approx(expected)


def test_an_encoder_gets_the_text_while_we_impute():
    own, rows = encoding(["kind"], ["a", "b"]), X.assign(kind=FULL["kind"])
    filling = make_column_transformer(
        (SimpleImputer(), ["a", "b"]), remainder="passthrough", verbose_feature_names_out=False
    )
    expected = errors_of(make_pipeline(filling.set_output(transform="pandas"), own), rows)
    assert SelectionCV([Family(own)], cv=FOLDS).fit(rows, Y).best_error_ == approx(expected)


def test_true_prepares_the_columns_whatever_the_pipeline_holds():
    own = make_pipeline(SimpleImputer(add_indicator=True), Ridge())
    search = SelectionCV([Family(own, impute=True)], cv=FOLDS).fit(MISSING, Y)
    assert search.best_error_ == approx(errors_of(make_pipeline(SimpleImputer(), Ridge()), MISSING))


def test_a_pipeline_that_needs_our_preparation_still_runs_and_says_so(caplog):
    late = make_pipeline(PCA(2), SimpleImputer(), Ridge())
    search = SelectionCV([Family(late)], cv=FOLDS).fit(MISSING, Y)
    assert search.best_error_ == approx(errors_of(make_pipeline(SimpleImputer(), late), MISSING))
    assert "impute=true" in caplog.text and np.isfinite(search.predict(MISSING)).all()


class CountedScaler(StandardScaler):
    fits = 0

    def fit(self, X, y=None):
        CountedScaler.fits += 1
        return super().fit(X, y)


def test_a_step_is_fitted_once_per_fold_and_setting_and_the_last_keeps_its_engine():
    grid = {"countedscaler__with_std": [True, False], "pca__n_components": [1, 2, 3], "alpha": [0.1, 1, 10]}
    family, CountedScaler.fits = Family(make_pipeline(CountedScaler(), PCA(), Ridge()), grid), 0
    found = searched([family], NUMBERS, Y, cv=FOLDS)
    assert CountedScaler.fits == 4 * 2
    assert found.paths[0].engine == "least_squares" and fast_share(found) == 1
    assert_same(*both(family, NUMBERS, Y, cv=FOLDS))


@pytest.mark.parametrize("features", [Forward(2), MutualInfo(k=[1, 2])])
def test_features_are_chosen_among_the_files_columns(features):
    search = SelectionCV([Family(encoding([2], ["a", "b"]))], features=features, cv=FOLDS).fit(FULL, Y)
    chosen = search.best_features_
    plain = encoding([name for name in chosen if name == "kind"], [name for name in chosen if name != "kind"])
    assert search.predict(FULL[chosen]) == approx(plain.fit(FULL, Y).predict(FULL))
    assert isinstance(features, MutualInfo) or search.best_error_ == approx(errors_of(plain, FULL))


def test_the_seed_reaches_grid_values_and_a_steps_shuffle():
    forest = RandomForestRegressor(3)
    encoder = make_column_transformer((TargetEncoder(target_type="continuous"), ["kind"]), remainder="passthrough")
    for family in Family(SWAPPING, {"model": [forest]}), Family(make_pipeline(encoder, Ridge())):
        errors = [SelectionCV([family], cv=FOLDS, random_state=seed).fit(FULL, Y).best_error_ for seed in (1, 1, 2)]
        assert errors[0] == errors[1] != errors[2]
    assert forest.random_state is None


@pytest.mark.parametrize(
    ("model", "grid"),
    [
        (XGBClassifier(n_estimators=5, n_jobs=1, random_state=0), {"max_depth": [1, 2], "eta": [0.5]}),
        (
            LGBMClassifier(n_estimators=5, n_jobs=1, verbose=-1, random_state=0, min_child_samples=3),
            {"lambda_l1": [0, 3]},
        ),
        (
            SamplingPipeline([("more", SMOTE(random_state=0)), ("model", LogisticRegression(tol=1e-10))]),
            {"model__C": [0.1, 1], "more__k_neighbors": [1, 3]},
        ),
    ],
    ids=["xgboost", "lightgbm", "imbalanced-learn"],
)
@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_other_libraries_take_text_labels_and_extra_parameters(model, grid):
    theirs = GridSearchCV(model, grid, cv=FOLDS, scoring="neg_log_loss").fit(NUMBERS.to_numpy(), 1 * (LABELS == "yes"))
    ours = SelectionCV([Family(model, grid)], cv=FOLDS, loss="log_loss").fit(NUMBERS, LABELS)
    assert sorted(ours.cv_results_["mean_test_score"]) == approx(
        sorted(theirs.cv_results_["mean_test_score"]), rel=1e-5
    )
    assert ours.predict(NUMBERS).tolist() == np.array(["no", "yes"])[theirs.predict(NUMBERS.to_numpy())].tolist()


def test_a_precomputed_kernel_is_refused():
    with pytest.raises(SelectionError, match="precomputed"):
        SelectionCV([Family(SVR(), {"kernel": ["rbf", "precomputed"]})]).fit(np.eye(60), Y)


@pytest.mark.parametrize(
    ("model", "used", "names"),
    [
        (Ridge(), [0, 1, 2], ["a", "b", "kind_p", "kind_q", "kind_r"]),
        (make_pipeline(StandardScaler(), SelectKBest(f_regression, k=1), SVR()), [0], ["a"]),
        (make_pipeline(StandardScaler(), Lasso(alpha=0.7)), [0], ["a", "b", "kind_p", "kind_q", "kind_r"]),
        (make_pipeline(PCA(1), Ridge()), [0, 1, 2], ["pca0"]),
        (encoding(["kind"], ["b"]), [1, 2], ["text__kind_p", "text__kind_q", "text__kind_r", "numbers__b"]),
    ],
)
def test_the_fitted_pipeline_names_its_columns_and_the_features_that_it_uses(model, used, names):
    y = 3 * FULL["a"] + FULL["b"] / 10
    fitted = SelectionCV([Family(clone(model))], cv=2).fit(FULL, y).best_estimator_
    assert fitted.get_feature_names_out().tolist() == names
    assert list(used_features(fitted)) == used


def test_a_level_that_training_lacked_reaches_the_pipelines_own_encoder():
    own = encoding(["kind"], ["a", "b"])
    new = pd.DataFrame({"kind": ["new", "q"], "b": [0.0, 1], "a": [1, 2]})
    assert SelectionCV([Family(own)], cv=2).fit(FULL, Y).predict(new) == approx(own.fit(FULL, Y).predict(new))


@pytest.mark.parametrize(
    ("model", "named"),
    [
        (XGBClassifier(n_estimators=2), "'bmi<30', 'w [kg]', since"),
        (LGBMClassifier(verbose=-1), "'a:b', 'w [kg]', since"),
    ],
    ids=["xgboost", "lightgbm"],
)
def test_names_that_a_library_refuses_are_named(model, named):
    X = pd.DataFrame(dict.fromkeys(("bmi<30", "fine", "a:b", "w [kg]"), NUMBERS.iloc[:, 0]))
    with pytest.raises(SelectionError) as caught:
        SelectionCV([Family(model, encode=False)], cv=2).fit(X, LABELS)
    assert f"column name {named}" in str(caught.value)
    assert SelectionCV([Family(model, encode=True)], cv=2).fit(X, LABELS).predict(X).shape == LABELS.shape
