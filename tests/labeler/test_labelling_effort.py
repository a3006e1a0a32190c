from app_window import open_window, wait_for_jobs
from scripted_labeller import label_by_suggestions, share_matched

from nilmlab.daq import Recording, simulate


def test_an_hour_of_overlapping_events_takes_under_one_action_for_five(qtbot, tmp_path, lab):
    simulate(lab, "hour")
    with Recording(lab.recording_path("hour")) as recording:
        truth, second = recording.labels.labels, recording.sample_rate_hz
        recording.labels_file.update(lambda labels: labels.replace(labels=(), reviewed=(), scenarios=()))
        edges = {edge for label in truth for edge in (label.start, label.end)}
        events = len(edges - {0, recording.samples})
    window = open_window(qtbot, tmp_path, lab)
    wait_for_jobs(qtbot, window)

    actions = label_by_suggestions(qtbot, window, truth)

    with Recording(lab.recording_path("hour")) as recording:
        made = recording.labels
        assert made.reviewed == ((0, recording.samples),)
    found, right = share_matched(truth, made.labels, second), share_matched(made.labels, truth, second)
    print(f"{events} events, {actions} actions: {found:.1%} of true edges labelled, {right:.1%} of labelled edges true")
    assert events >= 300
    assert actions <= events / 5
    assert min(found, right) >= 0.98
