import re

import numpy as np
import pytest
from signals import CURRENTS, add_signals, mains_angle, wave

from nilmlab.dataset import build
from nilmlab.schemas import Label, Load, Recipe
from nilmlab.training import train
from nilmlab.training.reports.figures import confusion_figure, precision_recall_figure


@pytest.mark.slow
def test_a_setup_that_gives_the_appliance_away_is_exposed_in_a_self_contained_page(lab, tmp_path):
    angle = mains_angle(0.5)
    for take in range(10):
        appliance, volts = [("kettle", 215), ("laptop", 230)][take % 2]
        noise = np.random.default_rng(take).normal(0, 0.003, (2, len(angle)))
        label = Label(*lab.register([Load(appliance)])[Load(appliance)], 0, len(angle), "simulated")
        signals = np.array([wave({1: (volts, 0)}, angle), wave(CURRENTS[appliance], angle)]) + noise
        add_signals(lab, f"R&D {take}", signals, labels=[label], reviewed=[(0, len(angle))])
    build(lab, tmp_path / "set.h5", Recipe(cycles=2))
    scores = train(tmp_path / "set.h5", tmp_path / "run", epochs=1, device="cpu").evaluation
    page = (tmp_path / "run" / "report.html").read_text("utf-8")
    assert scores.control.f1_macro == 1
    assert "this setup, not recognition" in page
    assert re.search("<title>.*simulated.*</title>", page)
    assert "R&amp;D" in page
    assert "<script" not in page
    assert {link[:5] for link in re.findall('(?:src|href)="([^"]*)"', page)} == {"data:"}
    assert page.count("data:image/png") >= 4


def test_class_names_stay_text_in_figures():
    targets, names = np.eye(2, dtype=np.uint8), ["<i>lamp</i>", "$5 風扇"]
    for figure in (confusion_figure(targets, targets, names), precision_recall_figure(targets, targets * 0.9, names)):
        assert "&lt;i&gt;lamp" in figure
        assert "$5 風扇" in figure
