"""What a guided run asks of its operator, large enough to read from the bench."""

import math

from PyQt6.QtGui import QAction
from PyQt6.QtWidgets import QApplication, QFrame, QProgressBar

from ...daq import Prompt
from ...schemas import clock
from ..app.page import keys_of
from ..widgets.basic import button, column, row, set_role, text_label


class PromptBanner(QFrame):
    def __init__(self, skip: QAction, redo: QAction) -> None:
        super().__init__()
        self.setObjectName("notice")
        self.text, self.countdown = text_label(role="title", wrap=True), text_label(role="title")
        self._upcoming, self._campaign = text_label(role="muted", wrap=True), text_label(role="muted")
        self._bar = QProgressBar()
        self._longest_s = 0.0
        buttons = (button(f"{action.iconText()} ({keys_of(action)})", action.trigger) for action in (redo, skip))
        top, bottom = row(self.text, self.countdown), row(self._upcoming, self._campaign, *buttons)
        top.setStretch(0, 1)
        bottom.setStretch(0, 1)
        self.setLayout(column(top, self._bar, bottom, margin=12))
        self.hide()

    def show_prompt(self, prompt: Prompt | None) -> None:
        self.setVisible(prompt is not None)
        if prompt is None:
            return
        if prompt.text != self.text.text():
            self._longest_s = 0.0
            if prompt.act:
                QApplication.beep()  # The operator is looking at the appliance, not at the screen.
        self.text.setText(prompt.text)
        set_role(self, "warning" if prompt.act else "")
        left_s = prompt.seconds_left
        self._longest_s = max(self._longest_s, left_s or 0)
        self.countdown.setText("" if left_s is None else f"{math.ceil(left_s)} s")
        self._bar.setRange(0, 0 if left_s is None else 1000)
        self._bar.setValue(round(1000 * left_s / self._longest_s) if left_s else 0)
        self._upcoming.setText(prompt.upcoming and f"Next: {prompt.upcoming}")
        self._campaign.setText(f"{prompt.takes_done} of {prompt.takes} takes done · {clock(prompt.bench_s_left)} left")
