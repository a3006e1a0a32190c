from pathlib import Path

import pytest
from app_window import open_window, wait_for_jobs
from PyQt6.QtWidgets import QLabel
from signals import add_recording
from training_sets import SINGLES, formula_lab

from nilmlab.dataset import build
from nilmlab.labeler.results_page.run_view import RunView
from nilmlab.schemas.run import score_text
from nilmlab.training import read_run, train


@pytest.mark.slow
def test_the_page_shows_exact_match_and_says_when_the_chosen_set_is_out_of_date(qtbot, tmp_path):
    lab = formula_lab(tmp_path / "lab")
    build(lab.root, lab.datasets_folder / "set.h5")
    scores = train(lab.datasets_folder / "set.h5", lab.runs_folder / "run", epochs=1, device="cpu").evaluation
    window = open_window(qtbot, tmp_path, lab, "Results")
    page = window.workspace.page("Results")
    wait_for_jobs(qtbot, window)
    shown = {
        caption.text(): figure.text() for caption, figure in zip(page.view.captions, page.view.figures, strict=True)
    }
    assert shown["Exact match: every class right"] == score_text(scores.exact_match)
    assert not page.out_of_date.text()
    window.workspace.show_page("Label")
    add_recording(lab, "later", SINGLES, 3.5, seed=7)
    window.workspace.show_page("Results")
    wait_for_jobs(qtbot, window)
    assert "set.h5 is out of date" in page.out_of_date.text()


def test_a_runs_mae_is_shown_beside_its_references(qtbot):
    run = read_run(Path(__file__).parents[2] / "format_v1" / "run")
    extra = {"mae_w": {"fan": 87.2}, "mae_always_off_w": {"fan": 59.9}, "mae_perfect_status_w": {"fan": 79.2}}
    qtbot.addWidget(view := RunView())
    view.show_run(run.replace(evaluation=run.evaluation.replace(extra=extra)))
    line = "fan: MAE (W) 87.2, Always-off MAE (W) 59.9, Perfect-status MAE (W) 79.2."
    assert any(line in label.text() for label in view.findChildren(QLabel))
