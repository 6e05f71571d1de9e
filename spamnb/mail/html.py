"""HTML to the text that a reader sees."""

from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

from spamnb.mail.css import Declarations, declarations, stylesheet_rules
from spamnb.mail.html_guard import RENAMED, tame
from spamnb.mail.limits import Budget
from spamnb.mail.styles import Look, restyle

_NEVER_SHOWN = frozenset({"script", "style", "title", "template", "noembed", "iframe", "datalist"})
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
    "size": "font-size:medium",
}
_LINK_STYLE = declarations("color:#0000ee")
_STYLE_LENGTH = 4000
_WORTH_READING = frozenset({*_STYLE_OF_ATTRIBUTE, "style", "href", "src"})
_ATTRIBUTES_READ = _WORTH_READING | {"class", "id", "media"}


class Page(NamedTuple):
    text: str
    tags: set[str]
    links: list[str]
    hides_text: bool


def read_html(html: str, budget: Budget) -> Page:
    tree = LexborHTMLParser(tame(html, _ATTRIBUTES_READ, budget))
    sheets = (sheet for sheet in tree.tags("style") if sheet.attributes.get("media") != "print")
    rules = stylesheet_rules("".join(sheet.text() for sheet in sheets))
    shown: list[str] = []
    tags: set[str] = set()
    links: list[str] = []
    hides_text = False

    # An explicit stack, since nesting may run deeper than Python's recursion.
    parents: list[tuple[LexborNode, Look, str]] = []
    node, look = tree.root, Look()
    while node is not None or parents:
        if node is None:
            node, look, gap = parents.pop()
            shown.append(gap)
        elif (tag := node.tag) == "-text":
            text = node.text_content or ""
            if not look.hides_text:
                shown.append(text)
            else:
                hides_text = hides_text or not text.isspace()
                shown.append("" if look.removed or look.tiny else " ")
        elif tag is not None:
            tags.add(tag)
            attributes, inner = node.attributes, look
            if rules or not _WORTH_READING.isdisjoint(attributes):
                inner = restyle(look, _styles(tag.removeprefix(RENAMED), attributes, rules))
                links += filter(None, (attributes.get("href"), attributes.get("src")))
            gap = " " if tag in _BREAKS_WORDS and not inner.removed else ""
            shown.append(gap)
            if tag not in _NEVER_SHOWN:
                parents.append((node, look, gap))
                node, look = node.first_child, inner
                continue
        node = node.next
    return Page("".join(shown), {tag.removeprefix(RENAMED) for tag in tags}, links, hides_text)


def _styles(
    tag: str, attributes: dict[str, str | None], rules: dict[str, Declarations]
) -> tuple[Declarations, ...]:
    """An element's styles from all their sources, weakest first."""
    styles = [_LINK_STYLE] if "href" in attributes else []
    for name, value in attributes.items():
        if name in _STYLE_OF_ATTRIBUTE:
            styles.append(declarations(_STYLE_OF_ATTRIBUTE[name].format(value)[:_STYLE_LENGTH]))
    if rules:
        names = [f".{name}" for name in (attributes.get("class") or "").lower().split()[:10]]
        if identifier := attributes.get("id"):
            names.append(f"#{identifier.lower()}")
        styles += filter(None, map(rules.get, [tag, *names, *(tag + name for name in names)]))
    if inline := attributes.get("style"):
        styles.append(declarations(inline[:_STYLE_LENGTH]))
    return tuple(styles)
