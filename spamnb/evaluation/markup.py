"""Building HTML so that users' text can only ever be text."""

import html
from collections.abc import Iterable, Sequence

from spamnb.evaluation import wording


class Markup(str):
    """HTML. Any other string is text, and is escaped on its way into the page."""


def section(title: str, *content: Markup) -> Markup:
    return tag("section", tag("h2", title), *content) if any(content) else Markup()


def row_of(parts: Iterable[Markup]) -> Markup:
    content = list(filter(None, parts))
    return tag("div", *content, class_="row") if content else Markup()


def table(headings: Sequence[str], rows: Iterable[Sequence[Markup]]) -> Markup:
    head = tag("thead", tag("tr", *(tag("th", heading) for heading in headings)))
    grid = tag("table", head, *(tag("tr", *row) for row in rows), class_="list")
    return tag("div", grid, class_="scroll")


def tag(name: str, /, *content: str, **attributes: str) -> Markup:
    settings = "".join(
        f' {key.rstrip("_")}="{html.escape(text)}"' for key, text in attributes.items()
    )
    return Markup(f"<{name}{settings}>{''.join(map(escaped, content))}</{name}>")


def escaped(text: str) -> str:
    return text if isinstance(text, Markup) else html.escape(wording.inert(text))
