"""HTML to the text that a reader sees."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

from spamnb.mail.limits import Budget
from spamnb.mail.styles import Look, restyle, stylesheet_rules

_NEVER_SHOWN = frozenset({"script", "style", "title", "template", "noembed", "-comment"})
_BREAKS_WORDS = frozenset(
    "address article aside blockquote br button caption center dd details div dl dt fieldset"  # noqa: SIM905
    " figcaption figure footer form h1 h2 h3 h4 h5 h6 header hr img input label legend li main nav"
    " ol option p pre section select summary table td textarea th tr ul".split()
)
_STYLE_OF_ATTRIBUTE = {
    "color": "color:{}",
    "text": "color:{}",
    "bgcolor": "background:{}",
    "background": "background-image:url()",
    "hidden": "display:none",
}

# The parser copies every unclosed formatting tag into every later block, at a cost of tags
# times size. Past these bounds such tags are renamed, which makes them ordinary inline elements.
_FORMATTING_TAG = re.compile(
    r"(</?)(?=(?:[abisu]|big|code|em|font|nobr|small|strike|strong|tt)[\s/>])", re.IGNORECASE
)
_RENAMED = "spamnb-"
_CHEAP_TAGS = 800
_CHEAP_COPIES = 30_000_000


class Page(NamedTuple):
    text: str
    tags: set[str]
    links: list[str]
    hides_text: bool


def read_html(html: str, budget: Budget) -> Page:
    tree = LexborHTMLParser(_mend(html, budget))
    rules = stylesheet_rules("".join(sheet.text() for sheet in tree.tags("style")))
    shown: list[str] = []
    tags: set[str] = set()
    links: list[str] = []
    hides_text = False

    # An explicit stack, since nesting may run deeper than Python's recursion.
    open_elements: list[tuple[Iterator[LexborNode], Look, str]] = []
    if tree.root is not None:
        open_elements.append((iter([tree.root]), Look(), ""))
    while open_elements:
        children, look, ending = open_elements[-1]
        for node in children:
            tag = node.tag or "-comment"
            if tag == "-text":
                text = node.text_content or ""
                if not look.hides_text:
                    shown.append(text)
                elif text.strip():
                    hides_text = True
                    shown.append("" if look.removed or look.tiny else " ")
                continue
            tag = tag.removeprefix(_RENAMED)
            tags.add(tag)
            if tag in _NEVER_SHOWN:
                continue
            if attributes := node.attributes:
                if link := attributes.get("href") or attributes.get("src"):
                    links.append(link)
            style = _style(tag, attributes, rules) if attributes or rules else ""
            inner = restyle(look, style) if style else look
            gap = " " if tag in _BREAKS_WORDS and not inner.removed else ""
            shown.append(gap)
            open_elements.append((node.iter(include_text=True), inner, gap))
            break
        else:
            shown.append(ending)
            open_elements.pop()
    return Page("".join(shown), tags, links, hides_text)


def _mend(html: str, budget: Budget) -> str:
    """HTML that is within the limits, and that no unclosed comment blanks."""
    closed, mark, rest = html.rpartition("-->")
    html = closed + mark + rest.replace("<!--", "")
    tags = html.count("<")
    allowed = budget.spend("HTML tags", tags)
    if allowed < tags:
        html = html[: len(html) - len(html.split("<", allowed + 1)[-1]) - 1]
    if budget.spent("HTML tags") > _CHEAP_TAGS or tags * len(html) > _CHEAP_COPIES:
        html = _FORMATTING_TAG.sub(rf"\1{_RENAMED}", html)
    return html


def _style(tag: str, attributes: dict[str, str | None], rules: dict[str, str]) -> str:
    """An element's style from all its sources, weakest first."""
    styles = ["color:blue"] if "href" in attributes else []
    for name, value in attributes.items():
        if name in _STYLE_OF_ATTRIBUTE:
            styles.append(_STYLE_OF_ATTRIBUTE[name].format(value))
    if tag == "font" and "size" in attributes:
        styles.append("font-size:medium")
    if rules:
        classes = (attributes.get("class") or "").split()[:10]
        selectors = [tag, *(f".{name}" for name in classes), f"#{attributes.get('id')}"]
        styles += filter(None, (rules.get(selector.lower()) for selector in selectors))
    if inline := attributes.get("style"):
        styles.append(inline)
    return ";".join(styles)
