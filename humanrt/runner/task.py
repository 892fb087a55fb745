"""What the participant goes through: instructions, practice, blocks, breaks and a summary."""

import gc
import time
from collections.abc import Iterable
from statistics import median
from typing import TYPE_CHECKING

from ..errors import InputError
from ..study import Stimuli
from ..study.images import fit_image
from ..study.trialfiles.conventions import RUN_FORMAT, RUNNER_COLUMN
from .disk import RowFile
from .materials import Materials
from .order import draw_practice
from .protocol import fill
from .record import COLUMNS, Run
from .timing import Showing, present

if TYPE_CHECKING:
    from .pages import Pages
    from .screen import Screen

Row = dict[str, str]

MOST_PIXELS = 500_000_000

_FEEDBACK_S = 0.8
_SUMMARY_S = 10.0
# So that a late answer to the last image does not dismiss the page that follows it.
_DEAF_S = 0.5


def figures(rows: list[Row], total: int) -> dict[str, str]:
    """Return what {done}, {total}, {accuracy} and {rt} stand for."""
    right = [row for row in rows if row["correct"] == "1"]
    rts = [float(row["rt"]) for row in right if row["rt"]]
    return {
        "done": str(len(rows)),
        "total": str(total),
        "accuracy": f"{100 * len(right) / len(rows):.0f}" if rows else "–",
        "rt": f"{1000 * median(rts):.0f}" if rts else "–",
    }


class Task:
    """Making one puts every image on the graphics card, and checks that every page fits.

    Parameters
    ----------
    rows : the trials that are done. New ones are added to it.
    """

    def __init__(
        self, screen: "Screen", pages: "Pages", materials: Materials, run: Run, rows: list[Row]
    ) -> None:
        self._screen, self._pages, self._materials = screen, pages, materials
        self._protocol, self._record, self.rows = materials.protocol, run.record, rows
        seed = f"{run.record.participant}\n{run.record.session}\npractice"
        count = 0 if rows else self._protocol.practice
        self._practice = draw_practice(materials.practice_labels, count, seed)
        self._pictures = self._load(materials.stimuli, run.record.order[len(rows) :])
        self._practice_pictures = self._load(materials.practice, self._practice)
        for _, message in self._protocol.text:
            pages.draw(screen.size, message, self._record.keys, (), self._protocol.text.proceed)

    def instruct(self) -> None:
        self._page(self._protocol.text.instructions)

    def practise(self, file: RowFile) -> None:
        text, labels = self._protocol.text, self._materials.practice_labels
        self._page(text.practice)
        for number, image in enumerate(self._practice, start=1):
            shown: list[Showing] = []
            picture = self._practice_pictures[image]
            present(self._screen, [picture], self._protocol, shown.append, until_response=True)
            if shown:
                row = self._row(shown[0], number, 0, image, labels[image])
                file.append(row[name] for name in COLUMNS)
            if self._screen.stopping:
                return
            if row["correct"] == "1":
                self._show(text.right, _FEEDBACK_S)
            else:  # long enough to read the keys again
                self._show(text.wrong if row["rt"] else text.too_slow, 2 * _FEEDBACK_S, keys=True)
        self._page(text.start)

    def test(self, file: RowFile) -> None:
        order, test = self._record.order, self._materials.test
        stretch = self._protocol.break_every or len(order)

        def record(showing: Showing) -> None:
            done = len(self.rows)
            image = order[done]
            row = self._row(showing, done + 1, done // len(test) + 1, image, test[image][0])
            file.append(row[name] for name in COLUMNS)
            self.rows.append(row)

        gc.freeze()  # a full collection of all that is loaded would cost frames
        while not self._screen.stopping:
            end = (len(self.rows) // stretch + 1) * stretch
            pictures = [self._pictures[image] for image in order[len(self.rows) : end]]
            present(self._screen, pictures, self._protocol, record)
            if len(self.rows) == len(order):
                self._page(self._protocol.text.end, _SUMMARY_S)
                return
            self._page(self._protocol.text.rest)

    def _row(self, showing: Showing, trial: int, block: int, image: str, label: str) -> Row:
        record, screen = self._record, self._screen
        answer = record.keys[showing.key] if showing.key else self._protocol.no_go or ""
        onset = time.time() - (screen.now() - showing.onset) - record.started.timestamp()
        duration = (showing.offset or showing.onset) - showing.onset
        cells = {
            "participant": record.participant,
            "session": record.session,
            "trial": trial,
            "block": block,
            "image": image,
            "label": label,
            "response": showing.key,
            "answer": answer,
            "rt": showing.rt,
            "correct": int(answer == label),
            "presses": len(showing.presses),
            "onset": onset,
            "onset_delay": showing.delay,
            "duration": duration,
            "duration_error": duration - self._protocol.duration,
            "dropped_frames": showing.dropped_frames if screen.frame else None,
            "sitting": len(record.sittings),
            RUNNER_COLUMN: RUN_FORMAT,
        }
        return {
            name: "" if cell is None else f"{cell:z.6f}" if isinstance(cell, float) else str(cell)
            for name, cell in cells.items()
        }

    def _load(self, stimuli: Stimuli, images: Iterable[str]) -> dict[str, object]:
        size, names = self._screen.image_size(), set(images)
        if len(names) * size[0] * size[1] > MOST_PIXELS:
            raise InputError(
                f"{len(names):,} images of {size[0]} × {size[1]} pixels are more than the "
                f"{MOST_PIXELS // 10**6} megapixels that a run may hold. Use fewer, or smaller."
            )
        background = self._materials.stimuli.background
        return {
            name: self._screen.picture(fit_image(stimuli.load(name), size, background))
            for name in names
        }

    def _draw(
        self, message: str, keys: bool, pressed: Iterable[str] = (), last: str = ""
    ) -> object:
        numbers = figures(self.rows, len(self._record.order))
        page = self._pages.draw(
            self._screen.size,
            fill(message, numbers),
            self._record.keys if keys else None,
            set(pressed),
            fill(last, numbers),
        )
        return self._screen.picture(page)

    def _show(self, message: str, seconds: float, keys: bool = False) -> None:
        page = self._draw(message, keys)
        until = self._screen.flip(page) + seconds
        while self._screen.now() < until and not self._screen.stopping:
            self._idle(page, until)

    def _page(self, message: str, seconds: float = float("inf")) -> None:
        """Show a message until every key has been pressed, which proves that each one works."""
        if self._screen.stopping:
            return
        asks, pressed = seconds == float("inf"), set[str]()
        last = self._protocol.text.proceed if asks else ""
        page = self._draw(message, asks, pressed, last)
        opened = self._screen.flip(page)
        while not self._screen.stopping and self._screen.now() < opened + seconds:
            if (now := self._idle(page, opened + _DEAF_S)) != pressed:
                pressed = now
                if pressed == set(self._record.keys):
                    return
                page = self._draw(message, asks, pressed, last)

    def _idle(self, page: object, since: float) -> set[str]:
        self._screen.flip(page)
        self._screen.sleep(0.02)
        return {key for _, key in self._screen.presses(since)}
