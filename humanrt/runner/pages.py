"""Screens of text, drawn to an image.

PsychoPy's own text has one font and no shaping, so it shows most scripts as empty boxes. Qt, which
PsychoPy brings along, finds a font for each script, joins letters, and wraps in either direction.
"""

import sys
import unicodedata
from collections.abc import Collection, Iterable, Mapping

from PIL import Image
from PyQt6.QtCore import QRectF, Qt
from PyQt6.QtGui import (
    QAbstractTextDocumentLayout,
    QColor,
    QFont,
    QFontMetrics,
    QGuiApplication,
    QImage,
    QPainter,
    QPalette,
    QPen,
    QTextDocument,
    QTextOption,
)

from ..errors import InputError, some
from ..study.images import Colour
from .protocol import keys_per_row

_LINES_PER_SCREEN = 32
_SMALLEST_PIXELS = 12
_COLUMNS, _LEAST_COLUMN = 36, 7  # in font heights


def ink_for(background: Colour) -> Colour:
    red, green, blue = background
    return (0, 0, 0) if 0.3 * red + 0.59 * green + 0.11 * blue >= 118 else (255, 255, 255)


class Pages:
    """Draws a message, rows of keys with their meanings, and a last line."""

    def __init__(self, background: Colour, names: Mapping[str, str]) -> None:
        # No Qt window opens. Only on Linux does the back end for that know the system's fonts.
        platform = ["-platform", "offscreen"] if sys.platform == "linux" else []
        self._application = QGuiApplication.instance() or QGuiApplication(["humanrt", *platform])
        self._paper, self._ink = QColor(*background), QColor(*ink_for(background))
        self._names = names

    def check_fonts(self, texts: Iterable[str]) -> None:
        metrics = QFontMetrics(QFont())
        unseen = ("Cc", "Cf", "Mn", "Zs", "Zl", "Zp")
        letters = {c for c in "".join(texts) if unicodedata.category(c) not in unseen}
        if lacking := sorted(c for c in letters if not metrics.inFontUcs4(ord(c))):
            raise InputError(
                f"No font on this computer has {some(lacking, 10)}, so participants would see "
                "empty boxes. Install a font for that script, such as one of the Noto family."
            )

    def draw(
        self,
        size: tuple[int, int],
        message: str,
        keys: Mapping[str, str] | None = None,
        pressed: Collection[str] = (),
        footer: str = "",
    ) -> Image.Image:
        width, height = size
        keys = keys or {}
        across = keys_per_row(len(keys)) if keys else 1
        rows = [list(keys)[start : start + across] for start in range(0, len(keys), across)]
        for em in range(
            max(height // _LINES_PER_SCREEN, _SMALLEST_PIXELS), _SMALLEST_PIXELS - 1, -1
        ):
            span = min(0.9 * width, _COLUMNS * em)
            column = max(span / max(across, 2), min(0.95 * width / across, _LEAST_COLUMN * em))
            top, bottom = self._text(message, em, span), self._text(footer, em, span)
            meanings = {
                key: self._text(self._names.get(k, k), em, column) for key, k in keys.items()
            }
            pitch = 4 * em + max(map(_height, meanings.values()), default=0)
            legend = len(rows) * pitch + 1.5 * em if keys else 0
            words = " ".join(self._names.get(k, k) for k in keys.values()).split()
            widest = max((self._text(w, em, width).idealWidth() for w in words), default=0)
            whole = _height(top) + legend + _height(bottom)
            if whole <= 0.94 * height and (widest <= column or em == _SMALLEST_PIXELS):
                break
        else:
            raise InputError(f"This text is too long for the screen: {message[:60]}…")

        image = QImage(width, height, QImage.Format.Format_RGBX8888)
        image.fill(self._paper)
        with QPainter(image) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            y = (height - whole) / 2
            self._paint(painter, top, width / 2, y, self._ink)
            y += _height(top)
            for number, row in enumerate(rows):
                for place, key in enumerate(row):
                    x, level = width / 2 + (place - (len(row) - 1) / 2) * column, y + number * pitch
                    self._key(painter, key, x, level + 1.5 * em, em, key in pressed)
                    self._paint(painter, meanings[key], x, level + 4 * em, self._ink)
            self._paint(painter, bottom, width / 2, y + legend, self._ink)
        pixels = image.constBits()
        assert pixels is not None
        return Image.frombytes("RGB", size, pixels.asstring(image.sizeInBytes()), "raw", "RGBX")

    def _key(self, painter: QPainter, key: str, x: float, y: float, em: int, down: bool) -> None:
        name = self._text(self._names.get(key, key.upper()), em, _COLUMNS * em)
        width = max(2.2 * em, name.idealWidth() + em)
        painter.setPen(QPen(self._ink, em / 12))
        painter.setBrush(self._ink if down else self._paper)
        painter.drawRoundedRect(QRectF(x - width / 2, y, width, 2.2 * em), em / 3, em / 3)
        colour = self._paper if down else self._ink
        self._paint(painter, name, x, y + 1.1 * em - _height(name) / 2, colour)

    def _text(self, text: str, em: int, width: float) -> QTextDocument:
        font, document = QFont(), QTextDocument()
        font.setPixelSize(em)
        font.setStyleStrategy(QFont.StyleStrategy.NoSubpixelAntialias)
        document.setDefaultFont(font)
        option = QTextOption(Qt.AlignmentFlag.AlignHCenter)
        option.setTextDirection(Qt.LayoutDirection.LayoutDirectionAuto)  # for each paragraph
        document.setDefaultTextOption(option)
        document.setPlainText(text.strip())
        document.setTextWidth(width)
        return document

    def _paint(
        self, painter: QPainter, text: QTextDocument, centre: float, top: float, colour: QColor
    ) -> None:
        context, layout = QAbstractTextDocumentLayout.PaintContext(), text.documentLayout()
        assert layout is not None
        context.palette.setColor(QPalette.ColorRole.Text, colour)
        painter.save()
        painter.translate(round(centre - text.textWidth() / 2), round(top))
        layout.draw(painter, context)
        painter.restore()


def _height(text: QTextDocument) -> float:
    return 0 if text.isEmpty() else text.size().height()
