"""The peer of `experiments=polynomial_degree`: a Hydra script around GridSearchCV, logged by MLflow's autolog."""

import hydra
import mlflow
import numpy as np
from hydra.core.config_store import ConfigStore  # noqa: TID251
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import PolynomialFeatures

ROWS = 100
ConfigStore.instance().store(name="peer", node={"seed": 0})


def noisy_sine(seed: int) -> tuple[np.ndarray, np.ndarray]:
    random = np.random.default_rng(seed)
    x = random.uniform(-1, 1, ROWS)
    return x[:, None], np.sin(3 * x) + random.normal(0, 0.3, ROWS)


@hydra.main(config_name="peer", version_base=None)
def choose_degree(config) -> None:
    mlflow.set_tracking_uri("sqlite:///peer.db")
    mlflow.sklearn.autolog(log_models=False, max_tuning_runs=None, silent=True)  # a child run for each degree
    model = Pipeline([("terms", PolynomialFeatures()), ("fit", LinearRegression())])
    folds = KFold(10, shuffle=True, random_state=config.seed)
    search = GridSearchCV(model, {"terms__degree": range(1, 11)}, scoring="neg_mean_squared_error", cv=folds)
    with mlflow.start_run():
        search.fit(*noisy_sine(config.seed))
        # With its requirements given, as inferring them takes MLflow several seconds.
        mlflow.sklearn.log_model(search.best_estimator_, name="model", pip_requirements=["scikit-learn"])
    print(search.best_params_, flush=True)


if __name__ == "__main__":
    choose_degree()
