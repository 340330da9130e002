"""Which candidates get a child run when not all can."""

import pytest
from helpers import LEAN, client
from samples import numbers, ridges

from selection.tracking import record

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("store")]


def test_the_winner_has_one_even_where_others_have_less_error(cli, monkeypatch):
    monkeypatch.setattr(record, "MOST_CHILDREN", 1)
    result = cli.json(*numbers().write(), *ridges(8, 1).split(), "rule=one_se", *LEAN)
    assert result["best"]["cv_error"] > min(each["cv_error"] for each in result["candidates"])
    experiment = client().get_run(result["run_id"]).info.experiment_id
    (child,) = client().search_runs([experiment], f"tags.`mlflow.parentRunId` = '{result['run_id']}'")
    assert child.data.metrics["cv_error"] == result["best"]["cv_error"]
