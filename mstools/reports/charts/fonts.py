"""Lends installed fonts to the words that matplotlib's own font cannot spell."""

import logging
from contextlib import suppress

from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

log = logging.getLogger(__name__)
FAMILY = "DejaVu Sans"


def lend_fonts(figure: Figure, warn: bool) -> None:
    words = [own for own in figure.findobj(Text) if not own.get_text().isascii()]
    own_font = font_manager.get_font(font_manager.findfont(FAMILY))
    letters = {letter for own in words for letter in own.get_text()} - {"\n"}
    if not (lacking := letters - _spelled(own_font, letters)):
        return
    families = [FAMILY]
    for path in sorted(font_manager.findSystemFonts(), key=_plainest_first):
        # matplotlib cannot use every font, such as one of coloured bitmaps.
        with suppress(OSError, RuntimeError, NotImplementedError):
            if found := _spelled(font := FT2Font(path), lacking):
                font_manager.fontManager.addfont(path)
                families.append(font.family_name)
                lacking -= found
        if not lacking:
            break
    for own in words:
        own.set_fontfamily([*families, "sans-serif"])
    if lacking and warn:
        log.warning(
            f"no installed font has '{''.join(sorted(lacking)[:8])}'; "
            "install one, such as Noto Sans CJK, or write SVG"
        )


def _spelled(font: FT2Font, letters: set[str]) -> set[str]:
    return {letter for letter in letters if font.get_char_index(ord(letter))}


def _plainest_first(path: str) -> tuple[bool, bool, str]:
    name = path.lower()
    return any(odd in name for odd in ("bold", "italic", "oblique")), "sans" not in name, name
