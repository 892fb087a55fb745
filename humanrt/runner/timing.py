"""Showing images on schedule, and deciding which key press answers which."""

import typing
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import mean, median

from .protocol import Protocol

LEAD_IN_S = 1.0

# A press made just inside the window takes a moment to reach us.
_GRACE_S = 0.005
# A later onset than this moves the schedule, as catching up would cut the next window short.
_MOST_CAUGHT_UP_S = 0.025
_POLL_S = 0.001


class Display(typing.Protocol):
    """What the loop needs of a screen and a keyboard. All times are on one clock.

    Attributes
    ----------
    frame : seconds per refresh, or None if flips do not wait for one.
    """

    frame: float | None

    @property
    def stopping(self) -> bool:
        """Whether Escape was pressed."""

    def now(self) -> float: ...

    def sleep(self, seconds: float) -> None: ...

    def flip(self, picture: object | None) -> float:
        """Show a picture, or the fixation mark. Return when it appeared."""

    def presses(self, since: float) -> list[tuple[float, str]]:
        """Return when each response key went down, and its name, earliest first."""


def measure_frame(display: Display) -> float | None:
    """Return the seconds per refresh, or None if flips do not wait for one.

    PsychoPy does not report missing vsync, and a slow renderer flips as steadily as a monitor.
    But only a monitor hides a pause between flips.
    """

    def intervals(pause: float) -> list[float]:
        flips = []
        for _ in range(40):
            display.sleep(pause)
            flips.append(display.flip(None))
        return [later - earlier for earlier, later in pairwise(flips)]

    usual = median(plain := intervals(0))
    if usual < 0.0015 or abs(median(intervals(usual / 3)) - usual) > usual / 8:
        return None
    return mean([each for each in plain if abs(each - usual) < usual / 2])


@dataclass
class Showing:
    """One image's time on the screen, and the response to it."""

    index: int
    onset: float
    delay: float
    closes: float
    offset: float | None = None
    dropped_frames: int = 0
    presses: Sequence[tuple[float, str]] = ()

    @property
    def key(self) -> str | None:
        return self.presses[0][1] if self.presses else None

    @property
    def rt(self) -> float | None:
        return self.presses[0][0] - self.onset if self.presses else None


def present(
    display: Display,
    pictures: Sequence[object],
    protocol: Protocol,
    record: Callable[[Showing], None],
    *,
    until_response: bool = False,
) -> None:
    """Show the pictures, and record each trial as its response window closes.

    Onsets are scheduled from the start, so that errors do not add up. After Escape, a trial that
    was answered is kept, and one that could still have been is left to be shown again.

    Parameters
    ----------
    until_response : end a trial once it is answered and its image is gone, as practice does.
    """
    frame = display.frame
    flipped = display.flip(None)
    due = flipped + LEAD_IN_S
    shown = 0
    visible: Showing | None = None
    unrecorded: deque[Showing] = deque()
    while unrecorded or (shown < len(pictures) and not display.stopping):
        # The next flip comes a frame from the last. Make a change in the flip nearest to its time.
        horizon = flipped + 1.5 * frame if frame else display.now()
        begins = shown < len(pictures) and not display.stopping and horizon >= due
        ends = visible is not None and horizon >= visible.onset + protocol.duration
        if begins or ends or frame:
            index = shown if begins else None if ends or not visible else visible.index
            before, flipped = flipped, display.flip(None if index is None else pictures[index])
            if visible and frame:
                visible.dropped_frames += max(0, round((flipped - before) / frame) - 1)
            if visible and (begins or ends):
                visible.offset, visible = flipped, None
        else:
            display.sleep(_POLL_S / 10 if _is_near(horizon, due, visible, protocol) else _POLL_S)
        if begins:
            if unrecorded:  # no press answers two images
                unrecorded[-1].closes = min(unrecorded[-1].closes, flipped)
            visible = Showing(shown, flipped, flipped - due, flipped + protocol.window)
            unrecorded.append(visible)
            due = (flipped if visible.delay > _MOST_CAUGHT_UP_S else due) + protocol.interval
            shown += 1

        now = display.now()  # before the keys are read, so that no earlier press is still unread
        presses = display.presses(unrecorded[0].onset if unrecorded else now)
        for trial in unrecorded:
            trial.presses = [press for press in presses if trial.onset <= press[0] < trial.closes]
        if unrecorded and now < (last := unrecorded[-1]).closes:
            if last.presses and (until_response or display.stopping):
                last.closes = display.now()
            elif display.stopping:
                unrecorded.pop()
        while unrecorded and unrecorded[0].offset and now >= unrecorded[0].closes + _GRACE_S:
            record(unrecorded.popleft())


def _is_near(now: float, due: float, visible: Showing | None, protocol: Protocol) -> bool:
    change = min(due, visible.onset + protocol.duration) if visible else due
    return 0 < change - now < 2 * _POLL_S
