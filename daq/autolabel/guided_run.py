"""Leading an operator through takes. Its clock is the sample count, so it runs at any speed."""

from collections.abc import Callable
from typing import Literal, Protocol

from ...schemas import NamedSpan, subtract_spans
from ..dsp.event_detection import SwitchingEvent
from ..dsp.step_detection import Signatures
from ..storage.reader import Recording
from .campaign import TrialQueue
from .instructions import CONFIRM_S, SHORTEST_HOLD_S, SILENT_OFF_S, Instruction, Prompt, bench_time_s
from .label_writer import LabelWriter
from .load_tracker import LoadChange, LoadTracker
from .online_detector import OnlineDetector
from .submeters import Submeters

_EARLY_S = 0.7  # Whoever follows a countdown may be a little ahead of it.
_NOT_IDLE = "The bench was not idle, and what was on has no label"


class Operator(Protocol):
    def hear(self, move: Instruction | None) -> None:
        """Be asked for a move, or with None to switch everything off."""


class GuidedRun:
    """Each take goes from an idle bench, by acting and holding in turn, to an idle bench.

    It is reviewed only at its end, when everything that came on has been seen to go off again.
    """

    def __init__(
        self,
        recording: Recording,
        agenda: TrialQueue,
        submeters: Submeters,
        operator: Operator | None,
        warn: Callable[[str], None],
    ) -> None:
        self._recording, self._queue, self._submeters = recording, agenda, submeters
        self._operator, self._warn = operator, warn
        self._rate_hz = recording.sample_rate_hz
        self._known: dict[LoadChange, Signatures] = {}
        self._past = LabelWriter()
        self._segment, self._now = 0, 0
        self._watch = OnlineDetector(recording, 0)
        self._phase: Literal["clear", "act", "hold"] = "clear"
        self._since = self._until = self._start = self._step = 0
        self._tracker, self._keep_labels = self._new_ledger(), True
        self._clearing_text = ""
        self._clear()

    @property
    def is_done(self) -> bool:
        return not self._queue.takes and self._phase != "clear"

    def advance(self, final: bool) -> LabelWriter:
        """Catch up with the recording, and return all that is to be said about it."""
        segments = self._recording.segments
        while self._segment + 1 < len(segments):
            self._follow(segments[self._segment].end, final=True)
            self._break_off("Samples were lost")
            self._segment += 1
            self._watch = OnlineDetector(self._recording, self._now)
        self._follow(self._recording.samples, final)
        if final:
            self._break_off("The recording ended")
        on = tuple((unit, draw.state) for unit, draw in self._tracker.running.items())
        return self._past + self._present(self._watch.horizon) + LabelWriter(on=on)

    def discard_take(self, *, again: bool) -> None:
        if not self._queue.takes or (again and self._phase == "clear"):
            return
        if self._phase != "clear":
            self._tracker.doubt, self._keep_labels = "The operator discarded this take", False
        if not again:
            self._queue.move_on(finished=False)
        self._clear()

    def prompt(self) -> Prompt | None:
        agenda = self._queue
        if self.is_done:
            return None
        moves = agenda.takes[0].moves if agenda.takes else []
        ahead = moves if self._phase == "clear" else moves[self._step + 1 :]
        following = ahead or (agenda.takes[1].moves if len(agenda.takes) > 1 else [])
        act, until = self._phase == "act", self._until
        if self._phase == "clear":
            text, act, until = self._clearing_text, True, None
        elif act and (seen := [one for one in self._watch.pending if one.sample >= self._since]):
            # An operator who had to wait for the confirmation would think that the switch had failed.
            text, act, until = "Hold", False, seen[0].sample + self._samples(self._move.hold_s)
        else:
            running = " + ".join(agenda.name(unit, draw.state) for unit, draw in self._tracker.running.items())
            text, act = (self._move.text, not self._move.itself) if act else (f"Hold: {running or 'all off'}", False)
        return Prompt(
            text=text,
            act=act,
            seconds_left=None if until is None else max(until - self._now, 0) / self._rate_hz,
            upcoming=following[0].text if following else "",
            scenario=agenda.takes[0].name if agenda.takes else "",
            takes_done=agenda.done,
            takes=agenda.total,
            bench_s_left=max(
                agenda.bench_s_left - bench_time_s(moves[: 0 if self._phase == "clear" else self._step]), 0
            ),
        )

    @property
    def _move(self) -> Instruction:
        return self._queue.takes[0].moves[self._step]

    @property
    def _change(self) -> LoadChange:
        unit, state = self._queue.ids[self._move.load]
        return LoadChange(unit, state if self._move.on else None)

    def _follow(self, end: int, final: bool) -> None:
        self._now = end
        if self.is_done:
            return
        doubt = self._tracker.doubt
        for switching in self._watch.advance(end, final):
            self._enter(switching)
        if self._tracker.doubt != doubt and self._phase != "clear":
            self._warn(f"{self._tracker.doubt}; this take will need a look, unless you redo it.")
        if not final:
            {"clear": self._await_idle, "act": self._await_move, "hold": self._await_hold}[self._phase]()

    def _enter(self, switching: SwitchingEvent) -> None:
        witness = self._submeters.witness(switching.sample)
        if witness and witness not in self._queue.units:
            self._tracker.level = None
            return
        if self._phase == "clear":
            self._until = max(self._until, switching.sample + self._samples(SHORTEST_HOLD_S))
        is_asked = self._phase == "act" and switching.sample >= self._since
        if is_asked and self._move.on and self._change.unit in self._tracker.running and self._watch.dips(switching):
            self._tracker.blur(switching.sample, switching.settled)  # It was off between its two states.
        if self._tracker.enter(switching, self._change if is_asked else None, witness):
            self._hold(switching.sample)

    def _await_idle(self) -> None:
        if self._now < self._until or self._watch.pending:
            return
        if complaint := self._why_not_idle():
            self._clearing_text = complaint
            self._tracker.distrust(_NOT_IDLE)
            self._until = self._now + self._samples(1)
            return
        # A label that is still open has lost its end, and any end given to it would be wrong.
        self._close_take(self._watch.horizon, cut=False)
        self._begin(0)

    def _await_move(self) -> None:
        if self._tracker.is_so(self._change):
            # The unit has got there by itself. Switching it off now changes nothing that can be seen.
            if self._move.itself or self._now >= self._since + self._samples(_EARLY_S + SILENT_OFF_S):
                self._tracker.grant(self._change, self._watch.horizon)
                self._hold(self._watch.horizon)
        elif self._watch.horizon > self._until:
            self._give_up(f"Nothing changed after '{self._move.text}'")

    def _await_hold(self) -> None:
        if self._now < self._until:
            return
        if self._step + 1 < len(self._queue.takes[0].moves):
            self._begin(self._step + 1)
        elif self._tracker.running or self._watch.pending or self._why_not_idle():
            self._give_up("Something was still on at the end")
        else:
            take = NamedSpan(self._queue.takes[0].name, self._start, self._watch.horizon)
            reviewed = subtract_spans([(take.start, take.end)], self._tracker.blurs)
            self._tracker.remember()
            self._past += LabelWriter(scenarios=(take,), reviewed=reviewed)
            self._queue.move_on(finished=True)
            self._close_take(take.end, cut=False)
            self._begin(0)

    def _begin(self, step: int) -> None:
        self._phase, self._step = "act", step
        if self._queue.takes:
            self._since = self._watch.horizon if self._move.itself else self._now - self._samples(_EARLY_S)
            self._until = self._now + self._samples(SILENT_OFF_S if self._move.silent else self._move.limit_s)
            if self._operator and not self._move.itself:
                self._operator.hear(self._move)

    def _hold(self, since: int) -> None:
        self._phase, self._until = "hold", since + self._samples(self._move.hold_s)
        self._tracker.grant(self._change, since, unplugged=not self._move.on and not self._move.itself)

    def _clear(self) -> None:
        is_start = not self._now
        self._phase, self._until = "clear", self._now + self._samples(CONFIRM_S + 0.5 if is_start else SILENT_OFF_S)
        self._clearing_text = "Leave everything off" if is_start else "Switch everything off"
        if self._operator:
            self._operator.hear(None)

    def _give_up(self, reason: str) -> None:
        self._tracker.distrust(reason)
        self._warn(f"{reason}; '{self._queue.takes[0].name}' stays on the list for the next run.")
        self._queue.move_on(finished=False)
        self._clear()

    def _break_off(self, reason: str) -> None:
        """End the take at the end of its segment. It stays first on the agenda."""
        if not self.is_done:
            if self._phase != "clear" and self._tracker.labels(self._now):
                self._tracker.distrust(f"{reason} during '{self._queue.takes[0].name}'")
            elif self._watch.power_w(self._now) is not None and self._why_not_idle():
                self._tracker.distrust(_NOT_IDLE)
            self._close_take(self._now, cut=True)
            self._clear()

    def _close_take(self, end: int, *, cut: bool) -> None:
        self._past += self._present(end, cut)
        self._start, self._tracker, self._keep_labels = end, self._new_ledger(), True

    def _present(self, end: int, cut: bool = True) -> LabelWriter:
        """Return the notes on the take in hand."""
        labels = self._tracker.labels(end if cut else None) if self._keep_labels else ()
        doubts = (
            (NamedSpan(self._tracker.doubt, self._start, end),) if self._tracker.doubt else self._tracker.flags(end)
        )
        return LabelWriter(labels=labels, flags=doubts if self._start < end else ())

    def _why_not_idle(self) -> str:
        power_w, idle_w = self._watch.power_w(self._now), self._queue.campaign.idle_w
        if power_w is None:
            return "No mains voltage is seen; check the voltage probe"
        metered_w = self._submeters.unguided_w
        if power_w - 1.03 * metered_w > idle_w:  # Two clamps never quite agree.
            return f"Switch everything off: the bench draws {power_w - metered_w:.0f} W, and idle_w is {idle_w:g}"
        return ""

    def _new_ledger(self) -> LoadTracker:
        return LoadTracker(self._rate_hz, self._queue.campaign.idle_w, self._known, self._queue.name)

    def _samples(self, seconds: float) -> int:
        return round(seconds * self._rate_hz)
