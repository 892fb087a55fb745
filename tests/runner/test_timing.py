import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from humanrt.runner.protocol import Protocol
from humanrt.runner.timing import measure_frame, present
from tests.runner.fakes import FakeDisplay

FRAMES = [None, 1 / 60, 1 / 59.94, 1 / 75, 1 / 144]


def run(display, trials, **settings):
    done = []
    protocol = Protocol(**settings)
    present(
        display, [[n] for n in range(trials)], protocol, lambda t: done.append((t, display.time))
    )
    return [trial for trial, _ in done], [time for _, time in done]


@pytest.mark.parametrize("frame", FRAMES)
def test_onsets_do_not_drift_and_images_last_the_nearest_number_of_frames(frame):
    display = FakeDisplay(frame)
    trials, recorded = run(display, 30, duration=0.2, interval=0.5)
    onsets = np.array([trial.onset for trial in trials])
    assert np.ptp(onsets - 0.5 * np.arange(30)) <= (frame or 0.001)
    lasts = round(0.2 / frame) * frame if frame else pytest.approx(0.2, abs=0.001)
    assert [t.offset - t.onset for t in trials] == [pytest.approx(lasts) if frame else lasts] * 30
    assert [time for time, _ in display.changes[1:]] == [
        t for x in trials for t in (x.onset, x.offset)
    ]
    assert max(recorded - (onsets + 0.5)) < 0.005 + 2 * (frame or 0.001)
    assert not any(trial.dropped_frames for trial in trials)


@given(
    st.sampled_from(FRAMES),
    st.sampled_from([0.02, 0.1, 0.3]),
    st.sampled_from([0.05, 0.2, 0.3]),
    st.lists(
        st.lists(st.tuples(st.floats(0, 0.4), st.sampled_from("fj")), max_size=2),
        min_size=1,
        max_size=6,
    ),
)
def test_the_response_is_the_first_press_in_the_window(frame, duration, window, presses):
    display = FakeDisplay(frame, lambda picture: presses[picture[0]])
    trials, _ = run(display, len(presses), duration=duration, interval=0.3, response_window=window)
    assert [trial.index for trial in trials] == list(range(len(presses)))
    nexts = [trial.onset for trial in trials[1:]] + [np.inf]
    for trial, following in zip(trials, nexts, strict=True):
        end = min(trial.onset + window, following)
        inside = sorted(press for press in display.events if trial.onset <= press[0] < end)
        assert list(trial.presses) == inside
        assert (trial.rt, trial.key) == (
            (inside[0][0] - trial.onset, inside[0][1]) if inside else (None, None)
        )


def test_a_stall_is_recorded_and_does_not_shorten_later_trials():
    display = FakeDisplay(1 / 60, stalls={101.2: 0.05, 103.9: 3.0})
    trials, _ = run(display, 4)
    assert [trial.dropped_frames for trial in trials] == [3, 0, 0, 0]
    assert trials[2].delay > 1.8
    assert trials[3].onset - trials[2].onset == pytest.approx(2)


@pytest.mark.parametrize(("escape", "kept"), [(0.1, 1), (0.35, 2), (1.0, 2), (2.1, 2), (2.35, 3)])
def test_escape_keeps_an_answered_trial_and_invents_no_miss(escape, kept):
    display = FakeDisplay(1 / 60, lambda picture: [(0.3, "f")])
    display.escape_at = 103.017 + escape  # from the second onset
    trials, _ = run(display, 5)
    assert [(trial.rt, trial.offset - trial.onset) for trial in trials] == [
        pytest.approx((0.3, 0.5))
    ] * kept


@pytest.mark.parametrize("frame", FRAMES)
@pytest.mark.parametrize("render", [0.0005, 0.003])
def test_vsync_is_told_from_a_slow_renderer(frame, render):
    assert measure_frame(FakeDisplay(frame, render=render)) == pytest.approx(frame)


def test_a_renderer_as_slow_as_a_monitor_is_no_monitor():
    assert measure_frame(FakeDisplay(None, render=1 / 60)) is None
