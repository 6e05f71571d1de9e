"""One self-contained page about one or several results on the same examples."""

import base64
from collections.abc import Iterable, Sequence
from importlib.resources import files
from pathlib import Path
from string import Template

import numpy as np

from spamnb.errors import SpamnbError
from spamnb.evaluation import charts, wording
from spamnb.evaluation.estimates import Estimate
from spamnb.evaluation.markup import Markup, escaped, row_of, section, table, tag
from spamnb.evaluation.metrics import Measurements

# Every report starts so, which tells an earlier one from a file that must not be replaced.
OPENING = "<!doctype html>\n<!-- spamnb report -->"
MAX_HEAT_MAP_CLASSES, MAX_WORD_LISTS, WORDS_PER_CLASS = 30, 12, 12


def check_report_path(path: Path) -> None:
    """Refuse a path that `write_report` would refuse, before any long work is done."""
    if not path.parent.is_dir():
        raise SpamnbError(f"there is no folder {path.parent} for the report; create it")
    if path.is_dir() or (path.is_file() and path.stat().st_size and not _is_report(path)):
        raise SpamnbError(f"{path} exists and is not a report; choose another name")


def write_report(path: Path, results: Sequence[Measurements]) -> None:
    check_report_path(path)
    path.write_bytes(render_report(results).encode())


def render_report(results: Sequence[Measurements]) -> str:
    source = results[0].predictions
    sections = [
        tag("div", *map(_headline, results), class_="headlines"),
        section("What was called what", row_of(_heat_map(r, len(results) > 1) for r in results)),
        section("The figures", _figures(results), *_notes(results[0])),
        *_chart_sections(results),
        *(part for result in results for part in _details(result, len(results) > 1)),
    ]
    template = Template(files(__package__).joinpath("report.html").read_text(encoding="utf-8"))
    return OPENING + template.substitute(
        title=escaped(source.title),
        method=escaped(f"{len(source.truth):,} {source.items}. {source.method}"),
        style=files(__package__).joinpath("report.css").read_text(encoding="utf-8"),
        sections="\n".join(sections),
    )


def _is_report(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(OPENING)) == OPENING.encode()


def _headline(result: Measurements) -> Markup:
    terms, has_positive = wording.terms(result), result.predictions.positive is not None
    keys = ("recall", "false_positive_rate") if has_positive else ("baseline_accuracy", "f1")
    cards = [
        tag(
            "div",
            tag("span", terms[key].name),
            tag("strong", wording.value_text(key, result.figures[key])),
            tag("small", terms[key].meaning),
            class_="card",
        )
        for key in ("accuracy", *keys, "auc")
    ]
    return tag("div", tag("h3", result.predictions.model), tag("div", *cards, class_="cards"))


def _heat_map(result: Measurements, named: bool) -> Markup:
    classes, sizes = result.predictions.classes, result.confusion.sum(axis=1)
    shown = sorted(np.argsort(-sizes, kind="stable")[:MAX_HEAT_MAP_CLASSES])
    columns = [*shown, *range(len(classes), len(result.verdicts))]

    def cell(row: int, column: int) -> Markup:
        count = result.confusion[row, column]
        share = count / max(sizes[row], 1)
        hue = "right" if row == column else "wrong" if column < len(classes) else "unsure"
        # The square root keeps rare mistakes visible.
        strength = f"--strength:{(0.08 + 0.5 * np.sqrt(share)) * bool(count):.2f}"
        content = tag("b", f"{count:,}"), tag("small", wording.percent(share))
        return tag("td", *content, class_=hue if count else "none", style=strength)

    def heading(place: int) -> Markup:
        return tag("th", tag("span", wording.shortened(result.verdicts[place], 28)))

    caption = result.predictions.model if named else ""
    if len(shown) < len(classes):
        caption += f" The {len(shown)} largest of {len(classes)} classes."
    predicted = tag("th", "Predicted", colspan=str(len(columns)), class_="axis")
    grid = tag(
        "table",
        tag("caption", caption),
        tag("tr", tag("td"), predicted),
        tag("tr", tag("th", "True", class_="axis"), *map(heading, columns), class_="verdicts"),
        *(tag("tr", heading(row), *(cell(row, column) for column in columns)) for row in shown),
        class_="heat many" if len(columns) > 6 else "heat",
    )
    return tag("div", grid, class_="scroll")


def _figures(results: Sequence[Measurements]) -> Markup:
    rows = [
        [
            tag("th", tag("div", term.name), tag("small", term.meaning)),
            *(_figure_cell(key, result.figures.get(key, Estimate())) for result in results),
        ]
        for key, term in wording.terms(results[0]).items()
    ]
    if len(results) > 1:
        return table(["", *(result.predictions.model for result in results)], rows)
    half = (len(rows) + 1) // 2
    return tag("div", table([], rows[:half]), table([], rows[half:]), class_="halves")


def _figure_cell(key: str, figure: Estimate) -> Markup:
    value, interval = wording.value_text(key, figure), wording.interval_text(key, figure)
    return tag("td", tag("b", value), " ", tag("small", interval), class_="figure")


def _notes(result: Measurements) -> list[Markup]:
    first = f"{wording.scope(result)} Small print is the 95% interval."
    return [tag("p", note, class_="quiet") for note in (first, *wording.cautions(result))]


def _chart_sections(results: Sequence[Measurements]) -> list[Markup]:
    # With a curve for each class, there is no room to compare models in one chart.
    has_positive = results[0].predictions.positive is not None
    apart = [[result] for result in results]

    def title(text: str, group: Sequence[Measurements]) -> str:
        return f"{text}: {group[0].predictions.model}" if len(group) < len(results) else text

    ranking = [
        _picture(
            charts.roc_curves(group),
            title("ROC curve", group),
            "Each point is a cut-off: higher catches more, further left flags less by mistake. "
            "The right side magnifies the cautious end.",
        )
        for group in ([results] if has_positive else apart)
    ]
    spread = [
        _picture(
            charts.histograms(group),
            title("Probabilities by class", group),
            "The less the colours overlap, the better.",
        )
        for group in apart
    ]
    honesty = _picture(
        charts.calibration(results),
        "Calibration",
        "Honest ones lie on the diagonal. Bars are 95% intervals.",
    )
    learning = _picture(
        charts.learning_curves(results),
        "Learning curve",
        "If it still climbs at the end, more examples will help.",
    )
    if has_positive:
        return [section("A closer look", *ranking, row_of([*spread, honesty, learning]))]
    return [section("A closer look", *ranking, *spread, row_of([honesty, learning]))]


def _picture(svg: str | None, title: str, help_text: str) -> Markup:
    if svg is None:
        return Markup()
    address = "data:image/svg+xml;base64," + base64.b64encode(svg.encode()).decode()
    caption = tag("figcaption", tag("h3", title), tag("p", help_text, class_="quiet"))
    return tag("figure", caption, Markup(f'<img src="{address}" alt="{escaped(title)}">'))


def _details(result: Measurements, named: bool) -> Iterable[Markup]:
    source = result.predictions
    suffix = f": {source.model}" if named else ""
    if len(source.classes) > 2:
        yield section("Class by class" + suffix, _by_class(result))
    lists = [_word_list(label, words) for label, words in source.telling_words.items() if words]
    if lists:
        help_text = tag("p", "The bar is what each adds to the class's log-odds.", class_="quiet")
        words = tag("div", *lists[:MAX_WORD_LISTS], class_="words")
        yield section("The most telling clues" + suffix, help_text, words)
    yield section("The worst mistakes" + suffix, *_mistakes(result))


def _by_class(result: Measurements) -> Markup:
    rows = [
        [
            tag("th", label),
            tag("td", f"{size:,}"),
            *(_figure_cell(key, figures[key]) for key in wording.CLASS_FIGURES),
        ]
        for (label, figures), size in zip(
            result.by_class.items(), result.confusion.sum(axis=1), strict=True
        )
    ]
    return table(["", result.predictions.items.capitalize(), *wording.CLASS_FIGURES.values()], rows)


def _word_list(label: str, words: Sequence[tuple[str, float]]) -> Markup:
    strongest = max(abs(weight) for _, weight in words) or 1
    lines = [
        tag(
            "li",
            tag("span", wording.shortened(word, 60)),
            tag("small", f"{abs(weight):.1f}"),
            style=f"--length:{abs(weight) / strongest:.0%}",
        )
        for word, weight in words[:WORDS_PER_CLASS]
    ]
    return tag("div", tag("h3", label), tag("ol", *lines))


def _mistakes(result: Measurements) -> list[Markup]:
    if not result.mistakes:
        return [tag("p", "There were none.")]
    rows = [
        [
            tag("td", mistake.label),
            tag("td", mistake.predicted),
            tag("td", wording.percent(mistake.probability)),
            tag(
                "td",
                tag("div", wording.shortened(mistake.caption, 200)),
                tag("small", mistake.name),
                class_="example",
            ),
        ]
        for mistake in result.mistakes
    ]
    advice = "Check these by eye: a confident mistake is often a wrong label."
    return [
        tag("p", advice, class_="quiet"),
        table(["Labelled", "Predicted", "Sureness", ""], rows),
    ]
