"""Just enough CSS to tell whether a reader can see an element's text."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

Colour = tuple[int, ...]
Declarations = Mapping[str, str]

_WHITE, _BLACK = (255, 255, 255), (0, 0, 0)
_TRANSPARENT: Colour = ()
_NAMED_COLOURS = {"white": _WHITE, "black": _BLACK, "snow": _WHITE, "ivory": (255, 255, 240)}
_COLOUR = re.compile(r"#?([0-9a-f]{6}|[0-9a-f]{3})\b|rgba?\((\d{1,3})\D+(\d{1,3})\D+(\d{1,3})")
_CLEAR = re.compile(r"transparent|rgba\(.*,\s*0?\.?0+\s*\)")
_SAME_COLOUR_DISTANCE = 24
_LENGTH = re.compile(r"(-?\d{0,9}\.?\d{1,9})\s*([a-z%]*)")
_PIXELS_PER_UNIT = {"em": 16, "rem": 16, "%": 0.16, "pt": 1.33, "in": 96, "cm": 38, "mm": 3.8}
_LEGIBLE_PIXELS = 3
_OFF_SCREEN_PIXELS = -500
_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)|<!--|-->", re.DOTALL)
_SIMPLE_SELECTOR = re.compile(r"\w*([.#][\w-]+)|(body|a)")


class Look(NamedTuple):
    """What an element inherits. A colour of None is one that we cannot work out."""

    removed: bool = False
    invisible: bool = False
    tiny: bool = False
    colour: Colour | None = _BLACK
    background: Colour | None = _WHITE
    hides_text: bool = False


@lru_cache(maxsize=2048)
def restyle(look: Look, style: str) -> Look:
    """The look of a child with this `style`. It can undo all that it inherits but removal."""
    declared = _declarations(style)
    removed, invisible, tiny, colour, background, _ = look
    if "visibility" in declared:
        invisible = declared["visibility"] in ("hidden", "collapse")
    if size := declared.get("font-size") or declared.get("font"):
        # A share of nothing is still nothing.
        relative = size.endswith(("em", "%")) and not size.endswith("rem")
        tiny = (tiny and relative) or _at_most(size, _LEGIBLE_PIXELS - 0.01)
    if declared.get("color", "inherit") != "inherit":
        colour = _TRANSPARENT if _CLEAR.match(declared["color"]) else _colour(declared["color"])
    for name in ("background", "background-color", "background-image"):
        paint = declared.get(name, "none")
        if paint != "none" and not _CLEAR.match(paint):
            background = _colour(paint)
    removed = removed or _removes(declared)
    hides_text = removed or invisible or tiny or _blends_in(colour, background)
    return Look(removed, invisible, tiny, colour, background, hides_text)


def stylesheet_rules(css: str) -> dict[str, str]:
    """The styles of `.class`, `#id`, `body` and `a`. Rules inside @media may never apply."""
    rules: dict[str, list[str]] = {}
    open_blocks: list[str] = []
    text = ""
    for piece in re.split(r"([{}])", _COMMENT.sub("", css.lower())):
        if piece == "{":
            open_blocks.append(text)
        elif piece == "}" and open_blocks:
            selectors = open_blocks.pop()
            for selector in [] if open_blocks else selectors.split(","):
                if simple := _SIMPLE_SELECTOR.fullmatch(selector.strip()):
                    rules.setdefault(simple[1] or simple[2], []).append(text[:1000])
                elif "background" in text[:1000]:
                    # It may lie behind any text, so white text is no longer known to be hidden.
                    rules["html"] = ["background-image:url()"]
        text = piece
    return {selector: ";".join(styles[-4:]) for selector, styles in rules.items()}


def _declarations(style: str) -> Declarations:
    plain = _COMMENT.sub("", style.lower()).replace("!important", "")
    pairs = (declaration.partition(":") for declaration in plain.split(";"))
    return {name.strip(): value.strip() for name, _, value in pairs}


def _removes(declared: Declarations) -> bool:
    def any_at_most(pixels: float, *names: str) -> bool:
        return any(_at_most(declared[name], pixels) for name in names if name in declared)

    return (
        declared.get("display") == "none"
        or any_at_most(0.05, "opacity")
        or any_at_most(_OFF_SCREEN_PIXELS, "left", "top", "margin-left", "text-indent")
        or (
            declared.get("overflow") == "hidden"
            and any_at_most(1, "height", "max-height", "width", "max-width")
        )
    )


def _blends_in(colour: Colour | None, background: Colour | None) -> bool:
    if not colour or not background:
        return colour == _TRANSPARENT
    return sum(abs(a - b) for a, b in zip(colour, background, strict=True)) < _SAME_COLOUR_DISTANCE


def _at_most(length: str, pixels: float) -> bool:
    found = _LENGTH.match(length)
    return found is not None and float(found[1]) * _PIXELS_PER_UNIT.get(found[2], 1) <= pixels


def _colour(value: str) -> Colour | None:
    found = _COLOUR.match(value)
    if found is None or "url(" in value:
        return _NAMED_COLOURS.get(value)
    if found[1] is None:
        return tuple(map(int, found.groups()[1:]))
    digits = found[1] if len(found[1]) == 6 else "".join(digit * 2 for digit in found[1])
    return tuple(bytes.fromhex(digits))
