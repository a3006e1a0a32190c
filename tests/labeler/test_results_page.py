from app_window import open_window, wait_for_jobs
from signals import add_recording
from training_sets import SINGLES, formula_lab

from nilmlab.dataset import build
from nilmlab.schemas.run import score_text
from nilmlab.training import train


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
