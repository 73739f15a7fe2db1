"""What a PubMed Central article's JATS XML says about its figures."""

import html.entities
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from edge_app.common.errors import InputError

HREF = "{http://www.w3.org/1999/xlink}href"
MOST_BYTES = 50 << 20
BLOCKS = {"title", "p", "label", "license-p", "list-item", "break"}
UNREAD = {"tex-math", "contrib-group"}  # a whole LaTeX document beside its MathML; a study group's members
FIGURES = {"fig-group", "fig", "graphic"}
FRONTS = ("front/article-meta", "front-stub", "sec-meta")
NOT_FIGURES = {"disp-formula", "inline-formula", "chem-struct", "table-wrap", "bio", "contrib", "permissions"}
# Most journals mark a figure that their licence does not cover only in its caption.
BORROWED = re.compile(
    r"\b(?:(?:with|by) (?:\w+ ){0,2}permission|(?:reproduced|reprinted|adapted) from|courtesy of|copyright)\b|©", re.I
)


class Graphic(NamedTuple):
    names: list[str]  # of its alternative files, usually without the extension
    caption: str
    source: str
    licence: str


class Article(NamedTuple):
    figures: list[Graphic]
    others: list[str]  # formulas, tables and logos


def read_xml(path: Path) -> Element:
    if path.stat().st_size > MOST_BYTES:
        raise InputError(f"{path} is over {MOST_BYTES >> 20} MB.")
    parser = ElementTree.XMLParser()
    parser.entity.update(
        {name.rstrip(";"): text for name, text in html.entities.html5.items()}
    )  # the DTD is not fetched
    try:
        root = ElementTree.parse(path, parser).getroot()
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(f"{path} is not well-formed XML: {error}.") from error
    for element in root.iter():  # PubMed Central's OAI service puts every tag in a namespace
        element.tag = element.tag.rpartition("}")[2]
    return root


def read_articles(path: Path) -> list[Article]:
    """Returns the articles in a JATS file, and none if it is some other XML."""
    try:
        return [_article(article) for article in read_xml(path).iter("article")]
    except RecursionError as error:
        raise InputError(f"{path} is nested too deeply to be an article.") from error


def _article(article: Element) -> Article:
    figures = list(_figures([article], _citation(article)))
    used = {name for figure in figures for name in figure.names}
    graphics = [*article.iter("graphic"), *article.iter("inline-graphic")]
    return Article(figures, [name for graphic in graphics if (name := graphic.get(HREF)) and name not in used])


def _figures(line: list[Element], source: str) -> Iterator[Graphic]:
    """Yields the figures under the last of `line`, a path down from the article. A picture may be in no fig."""
    for part in line[-1]:
        graphics = [part] if part.tag == "graphic" else []
        if part.tag == "alternatives":
            graphics = part.findall("graphic")
        if names := [name for graphic in graphics if (name := graphic.get(HREF))]:
            yield _figure([*line, graphics[0]], names, source)
        elif part.tag not in NOT_FIGURES:
            yield from _figures([*line, part], source)


def _figure(line: list[Element], names: list[str], source: str) -> Graphic:
    holders = [holder for holder in line if holder.tag in FIGURES]
    caption, credit, label = (
        " ".join(filter(None, (_text(holder.find(tag)) for holder in holders)))
        for tag in ("caption", "attrib", "label")
    )
    # What is taken from elsewhere has terms of its own, and the article's do not cover it.
    own = next(filter(None, map(_terms, reversed(line[1:]))), "")
    notes = [credit and f"credit: {credit}", BORROWED.search(caption) and "the caption credits another source"]
    licence = own or "; ".join(filter(None, [_terms(line[0]), *notes]))
    return Graphic(names, caption, f"{source} {label}".strip(), licence)


def _citation(article: Element) -> str:
    def first(*paths: str) -> str:
        return next(filter(None, (_text(article.find(f"front/{path}")) for path in paths)), "")

    people = article.findall("front/article-meta/contrib-group/contrib")  # its editors too
    authors = [
        name
        for person in people
        if person.get("contrib-type", "author") == "author"
        and (name := _text(person.find("collab")) or _text(person.find(".//surname")))
    ]
    doi = first("article-meta/article-id[@pub-id-type='doi']")
    pmc = first(*(f"article-meta/article-id[@pub-id-type='{kind}']" for kind in ("pmc", "pmcid")))
    parts = [
        ", ".join(authors[:3]) + (" et al" if len(authors) > 3 else ""),
        first("article-meta/title-group/article-title"),
        f"{first('journal-meta//journal-title')} {first('article-meta/pub-date/year')}".strip(),
        doi and f"doi:{doi}",
        pmc and f"PMC{pmc.removeprefix('PMC')}",
    ]
    return " ".join(f"{part.rstrip('.')}." for part in parts if part)


def _terms(holder: Element) -> str:
    """Returns all of an element's terms of use, since a figure may have permissions for each panel."""
    places = [holder, *(place for path in FRONTS for place in holder.findall(path))]
    # The oldest DTDs have no permissions element.
    parts = [part for place in places for part in place.findall("permissions") or [place]]
    return "; ".join(dict.fromkeys(filter(None, map(_permitted, parts))))


def _permitted(part: Element) -> str:
    """Returns each licence's address if it gives one, else its words. Without a licence, the copyright."""

    def named(licence: Element) -> str:
        links = [link.get(HREF, "") for link in licence.iter() if link.get(HREF)]
        address = licence.get(HREF) or _text(licence.find("license_ref"))
        return address or " ".join([_text(licence), *links]).strip() or licence.get("license-type", "")

    licences = "; ".join(filter(None, map(named, part.findall("license"))))
    owner = " ".join(filter(None, (_text(part.find(f"copyright-{tag}")) for tag in ("year", "holder"))))
    return licences or _text(part.find("copyright-statement")) or (owner and f"© {owner}")


def _text(element: Element | None) -> str:
    def run(part: Element) -> str:
        if part.tag in UNREAD:
            return ""
        inner = (part.text or "") + "".join(run(child) + (child.tail or "") for child in part)
        return f" {inner} " if part.tag in BLOCKS else inner

    return "" if element is None else " ".join(run(element).split())
