"""Whether a reader can see an element's text. What cannot be worked out counts as visible."""

import re
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

from spamnb.mail.css import Colour, Declarations, colour, pixels

_SAME_COLOUR_DISTANCE = 0.1
_FAINT = 0.05
_ILLEGIBLE_PIXELS = 2.9
_OFF_SCREEN_PIXELS = -500
_SHRUNK_TO_NOTHING = re.compile(r"rect\((?:[01](?:px)?[, ]*){4}\)|scale[xy]?\(0\)")


class Look(NamedTuple):
    """What an element inherits. A colour of None is unknown."""

    removed: bool = False
    invisible: bool = False
    tiny: bool = False
    ink: Colour | None = (0, 0, 0, 1)
    paper: Colour | None = (1, 1, 1, 1)
    hides_text: bool = False


@lru_cache(maxsize=2048)
def restyle(look: Look, styles: tuple[Declarations, ...]) -> Look:
    """The look of a child with these styles. It can undo all that it inherits but removal."""
    declared = dict(chain(*styles))
    removed, invisible, tiny, ink, paper, _ = look
    if "visibility" in declared:
        invisible = declared["visibility"] in ("hidden", "collapse")
    if size := declared.get("font-size"):
        # A share of nothing is still nothing.
        is_relative = size.endswith(("em", "%")) and not size.endswith("rem")
        tiny = (tiny and is_relative) or _at_most(size, _ILLEGIBLE_PIXELS)
    if declared.get("color", "inherit") != "inherit":
        ink = colour(declared["color"])
    if "background-image" in declared:
        paper = None
    elif declared.get("background", "none") not in ("none", "transparent", "inherit"):
        paper = colour(declared["background"])
    removed = removed or _removes(declared)
    hides_text = removed or invisible or tiny or _blends_in(ink, paper)
    return Look(removed, invisible, tiny, ink, paper, hides_text)


def _removes(declared: dict[str, str]) -> bool:
    def any_at_most(limit: float, *names: str) -> bool:
        return any(_at_most(declared[name], limit) for name in names if name in declared)

    is_clipped = declared.get("overflow") == "hidden"
    return (
        declared.get("display") == "none"
        or any_at_most(_FAINT, "opacity")
        or any_at_most(_OFF_SCREEN_PIXELS, "margin-left", "text-indent")
        or ("position" in declared and any_at_most(_OFF_SCREEN_PIXELS, "left", "top"))
        or (is_clipped and any_at_most(1, "height", "max-height", "width", "max-width"))
        or any(_SHRUNK_TO_NOTHING.match(declared.get(name, "")) for name in ("clip", "transform"))
    )


def _blends_in(ink: Colour | None, paper: Colour | None) -> bool:
    if ink is not None and ink[3] <= _FAINT:
        return True
    if ink is None or paper is None or paper[3] < 1:
        return False
    return sum(abs(a - b) for a, b in zip(ink[:3], paper[:3], strict=True)) < _SAME_COLOUR_DISTANCE


def _at_most(length: str, limit: float) -> bool:
    size = pixels(length)
    return size is not None and size <= limit
