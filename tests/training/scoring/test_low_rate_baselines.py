"""Low-rate baselines and reference errors, on the model's terms."""

import numpy as np
import pytest
from power_houses import DAY, START_S, add_house, household, low_rate_set

from nilmlab.schemas import Lab
from nilmlab.training import evaluate, train
from nilmlab.training.runs.folder import read_predictions

pytestmark = pytest.mark.slow

TINY = {"width": 4, "channels": 8, "layers": 1, "batch_size": 8, "min_epoch_samples": 0}


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    lab = Lab(tmp_path_factory.mktemp("home"), create=True)
    add_house(lab, "home", household(10))
    return low_rate_set(lab, classes=["dishwasher"])


def trained(home, name, **settings):
    folder = home.path.parent / name
    return folder, train(home, folder, epochs=1, settings=TINY | settings)


@pytest.fixture(scope="module")
def run(home):
    return trained(home, "run")


def test_the_baselines_are_cut_at_the_models_threshold(home, run):
    # At any hour the dishwasher is on for well under 40% of the time, but over 1%.
    assert run[1].evaluation.control.recall["dishwasher"] < 0.5
    assert trained(home, "eager", threshold=0.01)[1].evaluation.control.recall["dishwasher"] > 0.8


def test_the_forest_learns_from_the_models_synthetic_households(home, run, lab):
    watts = household(4, seed=5, heater=0.7)
    watts["aggregate"] += 2000 * (np.arange(4 * DAY) % 300 < 4)
    add_house(lab, "away", watts, start_s=START_S + 10**7)
    recorded, _ = trained(home, "recorded", invented_share=0)
    assert evaluate(run[0], lab).forest.f1_macro > evaluate(recorded, lab).forest.f1_macro + 0.05
    assert "80% synthetic households" in (run[0] / "report.html").read_text("utf-8")


def test_mae_stands_beside_that_of_always_off_and_of_a_perfect_status(cli, home, run):
    folder, info = run
    true_w = home.read(read_predictions(folder).indices).submeters.ravel()
    perfect_w = (true_w > 0) * info.dataset.recipe.low_rate.on_power_w["dishwasher"]
    wanted = {"mae_always_off_w": true_w.mean(), "mae_perfect_status_w": np.abs(perfect_w - true_w).mean()}
    extra, page = cli.json("evaluate", folder)["extra"], (folder / "report.html").read_text("utf-8")
    for metric, watts in wanted.items():
        assert extra[metric]["dishwasher"] == pytest.approx(watts, rel=1e-5)
        assert f"{watts:.1f}" in page
    assert "Always-off MAE" in page
