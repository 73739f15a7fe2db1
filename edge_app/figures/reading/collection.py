"""The figures that a user points at: files, folders, article packages and tables, each with its caption."""

import os
import re
import tempfile
import unicodedata
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path, PureWindowsPath

from edge_app.common.archives import unpack
from edge_app.common.errors import InputError
from edge_app.common.files import beside, files_under, read_text
from edge_app.common.tables import Row, find_table, read_table
from edge_app.figures.reading.images import SUFFIXES, read_figure
from edge_app.figures.reading.jats import read_articles
from edge_app.frames.frame import Image

TABLES = (".csv", ".tsv", ".xlsx")
PACKAGES = (".tar.gz", ".tgz", ".tar", ".zip")
FOR_PRINT = re.compile(r"\.(?:eps|pdf|svg)$", re.I)  # an article may name one of these, and come with a JPEG of it
Description = tuple[str, str, str]  # caption, source and licence


@dataclass(frozen=True)
class Figure:
    path: Path
    name: str  # as its user knows it: a package's files are unpacked elsewhere
    caption: str = ""
    source: str = ""
    licence: str = ""

    @property
    def id(self) -> str:
        return figure_id(self.path.name)


def figure_id(name: str) -> str:
    """Returns the file's name without its extension. Ids have dots of their own: pone.0012345.g001."""
    path = PureWindowsPath(name)  # which parts a path at either slash
    return one_line(path.stem if path.suffix.lower() in SUFFIXES else path.name)


def one_line(text: str) -> str:
    """Returns the text without line breaks and control characters, which neither a run file nor XML can hold."""
    return " ".join(re.sub("[\x00-\x1f\ud800-\udfff\ufffe\uffff]", " ", unicodedata.normalize("NFC", text)).split())


def in_split(rows: list[Row], split: str | None, table: Path) -> list[Row]:
    chosen = [row for row in rows if not split or row.cells.get("split", "").lower() == split.lower()]
    if not chosen:
        raise InputError(f"{table} has no rows" + (f" with '{split}' in a column named split." if split else "."))
    return chosen


def for_training(rows: list[Row]) -> list[Row]:
    """Returns the rows of the training split, or all rows of a table without splits."""
    return [row for row in rows if row.cells.get("split", "").lower() in ("", "train")]


def listed_figure(table: Path, row: Row) -> Figure:
    return Figure(beside(table, row.cells["file"]), row.cells["file"], *_description(row))


@dataclass
class Collection:
    """Gives each figure with its picture. `report` is told of each file that cannot be used, and the rest go on."""

    sources: Sequence[Path]
    report: Callable[[str], None]
    captions: Path | None = None
    split: str | None = None
    skipped: list[str] = field(default_factory=list, init=False)

    def __post_init__(self) -> None:
        for source in self.sources:
            if not source.exists():
                raise InputError(f"{source} does not exist. Give figures, a folder of them, or a table of them.")
            if self.split and source.suffix.lower() not in TABLES:
                raise InputError(f"--split chooses rows of a table, and {source} is not one.")
        rows = find_table(self.captions, ("file", "caption"), ("figure", "caption")) if self.captions else []
        if rows is None:
            raise InputError(f"{self.captions} has no header row with the columns file and caption. Add one.")
        # By every ending of the row's path, since many articles have a gr1.jpg.
        self._captioned: dict[tuple[str, ...], set[Description]] = {}
        for row in rows:
            name = row.cells.get("file") or row.cells.get("figure", "")
            *endings, id = _endings(beside(self.captions or Path(), name))
            for ending in endings:
                self._captioned.setdefault(ending, set()).add(_description(row))
            # A namesake in another folder may be another picture, so it does not get this one's credit.
            elsewhere = len(PureWindowsPath(name).parts) > 1
            self._captioned.setdefault(id, set()).add(_description(row, with_credit=not elsewhere))

    def __iter__(self) -> Generator[tuple[Figure, Image], None, None]:
        usable = 0
        for figure in (figure for source in self.sources for figure in self._in_source(source)):
            with self._skipping(figure.path, figure.name):
                image = read_figure(figure.path)
                described = self._described(figure)
                usable += 1
                yield described, image
        if not usable:
            raise InputError(f"{self.sources[0]} holds no figure that can be read. Give JPEG, PNG, TIFF or GIF files.")

    def with_distinct_ids(self) -> Generator[tuple[Figure, Image], None, None]:
        """Yields the figures, and skips any whose id is taken, because a run file needs distinct ones."""
        names: dict[str, str] = {}
        for figure, image in self:
            if figure.id in names:
                self.skip(f"{figure.name} has the same id as {names[figure.id]}. Rename it.")
            else:
                names[figure.id] = figure.name
                yield figure, image

    def skip(self, problem: str) -> None:
        self.skipped.append(one_line(problem))
        self.report(problem)

    def _described(self, figure: Figure) -> Figure:
        fitting = next(filter(None, map(self._captioned.get, _endings(figure.path))), None)
        if not fitting:
            return figure
        if len(fitting) > 1:
            raise InputError(f"Several rows of {self.captions} fit {figure.name}. Give it one, with its folder.")
        caption, source, licence = next(iter(fitting))
        return Figure(
            figure.path, figure.name, caption or figure.caption, source or figure.source, licence or figure.licence
        )

    @contextmanager
    def _skipping(self, path: Path, name: str) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.skip(str(error).replace(str(path), name))
        except OSError as error:
            self.skip(f"Cannot read {name}: {error.strerror}.")

    def _in_source(self, source: Path) -> Iterator[Figure]:
        if source.is_dir():
            yield from self._in_folder(source, source)
        elif source.suffix.lower() in TABLES:
            yield from (
                listed_figure(source, row) for row in in_split(read_table(source, ["file"]), self.split, source)
            )
        elif source.name.lower().endswith(PACKAGES):
            yield from self._in_package(source)
        else:
            yield self._loose(source, str(source))

    def _in_package(self, package: Path) -> Iterator[Figure]:
        with tempfile.TemporaryDirectory() as folder, self._skipping(package, str(package)):
            unpack(package, Path(folder))
            yield from self._in_folder(Path(folder), package)

    def _in_folder(self, folder: Path, shown: Path) -> Iterator[Figure]:
        files = {path: str(shown / path.relative_to(folder)) for path in files_under(folder, self.skip)}
        copies: dict[str, Path] = {}  # a package has each figure in several formats
        for suffix in SUFFIXES:
            for path in files:
                if path.suffix.lower() == suffix:
                    copies.setdefault(_key(path), path)
        claimed: set[str] = set()
        for path in (path for path in files if path.suffix.lower() in (".nxml", ".xml")):
            with self._skipping(path, files[path]):
                for article in read_articles(path):
                    for names, caption, source, licence in article.figures:
                        keys = [_key(beside(path, FOR_PRINT.sub("", name))) for name in names]
                        if not (key := next((key for key in keys if key in copies), "")):
                            self.skip(f"{files[path]} names the figure '{names[0]}', which is not beside it.")
                        elif key not in claimed:
                            claimed.update(keys)
                            yield Figure(copies[key], files[copies[key]], one_line(caption), source, licence)
                    claimed.update(_key(beside(path, FOR_PRINT.sub("", name))) for name in article.others)
        for path, name in files.items():
            if path.suffix.lower() in SUFFIXES and _key(path) not in claimed:
                yield self._loose(path, name)
            elif folder == shown and path.name.lower().endswith(PACKAGES):  # not a package's own supplements
                yield from self._in_package(path)

    def _loose(self, path: Path, name: str) -> Figure:
        figure, text = Figure(path, name), path.with_suffix(".txt")
        with self._skipping(text, str(Path(name).with_suffix(".txt"))):
            return replace(figure, caption=one_line(read_text(text))) if text.is_file() else figure
        return figure


def _description(row: Row, with_credit: bool = True) -> Description:
    def given(column: str) -> str:
        return one_line(row.cells.get(column, ""))

    credit = (given("source"), given("licence") or given("license")) if with_credit else ("", "")
    return (given("caption"), *credit)


def _endings(path: Path) -> list[tuple[str, ...]]:
    """Returns every ending of a path, from the whole path down to the id alone."""
    parts = (*map(one_line, Path(os.path.normpath(path.absolute())).parent.parts), figure_id(path.name))
    return [parts[start:] for start in range(len(parts))]


def _key(path: Path) -> str:
    """Returns a key that is the same for a figure's copies, and for the name by which its article calls it."""
    return os.path.normpath(path.parent / figure_id(path.name).lower())
