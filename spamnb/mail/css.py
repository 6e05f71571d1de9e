"""Reading the few CSS properties that can hide text, from style attributes and style sheets."""

import re
from collections.abc import Iterator
from functools import lru_cache

Declarations = tuple[tuple[str, str], ...]
Colour = tuple[float, ...]  # red, green, blue and opacity, from 0 to 1

_PROPERTIES = frozenset({
    "display", "visibility", "opacity", "color", "background", "font-size", "position", "left",
    "top", "margin-left", "text-indent", "overflow", "height", "max-height", "width", "max-width",
    "clip", "transform",
})  # fmt: skip
_SYNONYMS = {"background-color": "background", "font": "font-size"}
_SYNONYMS |= {"overflow-x": "overflow", "overflow-y": "overflow"}
_LONGEST_VALUE = 80
_IGNORED = re.compile(r"/\*.*?(?:\*/|\Z)|<!--|-->|! *important", re.DOTALL)
_SIMPLE_SELECTOR = re.compile(r"\w*(?:[.#][\w-]+)?")
_ALWAYS_APPLIES = re.compile(r"@media +(?:only +)?(?:screen|all)")
_HEX_COLOUR = re.compile(r"#?([0-9a-f]{6})")
_LENGTH = re.compile(r"(?<![\w.])(-?\d{0,9}\.?\d{1,9}) ?([a-z%]*)")
_PIXELS_PER_UNIT = {"": 1, "px": 1, "%": 0.16, "pt": 1.33, "mm": 3.8}
_PIXELS_PER_OTHER_UNIT = 16

# What a rule that may or may not apply is taken to say: it can show text, but never hide it.
_BENEFIT_OF_THE_DOUBT = {
    "display": "block",
    "visibility": "visible",
    "font-size": "medium",
    "color": "unknown",
    "background": "unknown",
}


@lru_cache(maxsize=1024)
def declarations(style: str) -> Declarations:
    found = {}
    for declaration in _IGNORED.sub("", style.lower()).split(";"):
        name, _, value = map(str.strip, declaration.partition(":"))
        name = _SYNONYMS.get(name, name)
        if name.startswith("background") and ("url(" in value or "gradient(" in value):
            found["background-image"] = "unknown"
        elif name in _PROPERTIES:
            found[name] = value[:_LONGEST_VALUE]
    return tuple(found.items())


def stylesheet_rules(css: str) -> dict[str, Declarations]:
    """Declarations by `tag`, `.class`, `tag.class` and `#id`."""
    rules: dict[str, dict[str, str]] = {}
    for selectors, style, conditions in _rules(_IGNORED.sub("", css.lower())):
        declared = dict(declarations(style))
        doubtful = {
            name: value
            for name, value in _BENEFIT_OF_THE_DOUBT.items()
            if declared.get(name, "none") not in ("none", "hidden")
        }
        for selector in selectors.split(","):
            *ancestors, subject = selector.replace(">", " ").split() or [""]
            is_certain = not ancestors and all(map(_ALWAYS_APPLIES.fullmatch, conditions))
            if subject and _SIMPLE_SELECTOR.fullmatch(subject):
                rules.setdefault(subject, {}).update(declared if is_certain else doubtful)
    return {selector: tuple(declared.items()) for selector, declared in rules.items() if declared}


def _rules(css: str) -> Iterator[tuple[str, str, list[str]]]:
    """Each rule's selectors and style, and the at-rules around it."""
    open_blocks: list[str] = []
    text = ""
    for piece in re.split(r"([{}])", css):
        if piece == "{":
            open_blocks.append(text.rpartition(";")[2].strip())
        elif piece == "}" and open_blocks:
            selectors = open_blocks.pop()
            if ":" in text:
                yield selectors, text, open_blocks[:3]
        text = piece


def pixels(value: str) -> float | None:
    """The first length in a value. A bare number, such as a font's weight, is the last resort."""
    lengths = sorted(_LENGTH.findall(value), key=lambda length: not length[1])
    if not lengths or "(" in value:
        return None
    number, unit = lengths[0]
    return float(number) * _PIXELS_PER_UNIT.get(unit, _PIXELS_PER_OTHER_UNIT)


@lru_cache(maxsize=1024)
def colour(value: str) -> Colour | None:
    if digits := _HEX_COLOUR.fullmatch(value):  # Old mailers leave the # out.
        return (*(byte / 255 for byte in bytes.fromhex(digits[1])), 1.0)

    from tinycss2.color3 import parse_color

    parsed = parse_color(value)
    return parsed if isinstance(parsed, tuple) else None
