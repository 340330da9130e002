"""Fonts for users' names. Matplotlib's own covers Latin, Greek and Cyrillic, and draws a box for much else."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

from matplotlib import font_manager, get_data_path
from matplotlib.ft2font import FT2Font

DEFAULT = "DejaVu Sans"


@dataclass(frozen=True)
class Fonts:
    """The font families to draw with, in order of preference."""

    families: tuple[str, ...] = (DEFAULT,)
    lacking: frozenset[str] = frozenset()  # the characters that none of them has
    are_true_type: bool = True

    @classmethod
    def for_text(cls, text: str) -> "Fonts":
        wanted = {letter for letter in set(text) if not letter.isascii() and letter.isprintable()}
        if wanted:
            wanted -= _letters_in(f"{get_data_path()}/fonts/ttf/DejaVuSans.ttf", wanted)
        return _with_installed(frozenset(wanted)) if wanted else cls()


@cache
def _with_installed(wanted: frozenset[str]) -> Fonts:
    """Return the default font, and installed ones that have these letters. Matplotlib's cached list may lack some."""
    families, lacking, are_true_type = [DEFAULT], set(wanted), True
    for file in sorted(font_manager.findSystemFonts(), key=lambda file: ("Sans" not in file, file)):
        with suppress(OSError, RuntimeError, NotImplementedError):  # no font that Matplotlib can draw with
            if (found := _letters_in(file, lacking)) and not (font := FT2Font(file)).style_flags:  # not bold or italic
                font_manager.fontManager.addfont(file)
                families.append(font.family_name)
                lacking -= found
                are_true_type &= (font.get_sfnt_table("maxp") or {}).get("version") == (1, 0)
        if not lacking:
            break
    return Fonts(tuple(families), frozenset(lacking), are_true_type)


def _letters_in(file: str, letters: Iterable[str]) -> set[str]:
    font = FT2Font(file)
    return {letter for letter in letters if font.get_char_index(ord(letter))}
