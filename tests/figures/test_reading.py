"""Images, captions and article packages, as people have them."""

import shutil
import struct
import zlib

import numpy as np
import PIL.Image
import pytest

from edge_app.common.errors import InputError
from edge_app.figures.modalities import CODES, LETTERED, PLACED, UNLETTERED, compound_hint, modality_hints
from edge_app.figures.reading.collection import Collection
from edge_app.figures.reading.images import read_figure
from tests.figures.articles import CC_BY, article_xml, figure_xml, save

GREY = np.kron(np.arange(0, 256, 17).reshape(4, 4), np.ones((16, 24))).astype(np.uint8)
RGB = np.dstack([GREY] * 3)
CLEAR = np.dstack([RGB * (RGB < 255), 255 * (GREY < 255)]).astype(np.uint8)  # black under its transparent paper


def found(*sources, **options):
    problems = []
    figures = [figure for figure, _ in Collection(sources, problems.append, **options).with_distinct_ids()]
    return {figure.id: figure for figure in figures}, problems


@pytest.mark.parametrize(
    ("name", "image", "options"),
    [
        ("grey.png", PIL.Image.fromarray(GREY), {}),
        ("grey.jpg", PIL.Image.fromarray(GREY), {"quality": 95}),
        ("cmyk.jpg", PIL.Image.fromarray(RGB).convert("CMYK"), {"quality": 95}),
        ("cmyk.tif", PIL.Image.fromarray(RGB).convert("CMYK"), {"compression": "tiff_lzw"}),
        ("16.png", PIL.Image.fromarray(GREY.astype(np.uint16) * 257), {}),
        ("16.tif", PIL.Image.fromarray(GREY.astype(">u2") * np.uint16(257)), {}),
        ("12.tif", PIL.Image.fromarray(GREY.astype(np.uint16) * 16), {}),
        ("float.tif", PIL.Image.fromarray(GREY.astype(np.float32) / 255), {}),
        ("clear.png", PIL.Image.fromarray(CLEAR), {}),
        ("clear.tif", PIL.Image.fromarray(CLEAR), {}),
        ("clear.gif", PIL.Image.fromarray(CLEAR), {}),
        ("clear-grey.png", PIL.Image.fromarray(CLEAR[..., 2:]), {}),
        ("pages.tif", PIL.Image.fromarray(RGB), {"save_all": True, "append_images": [PIL.Image.new("L", (9, 9))]}),
        ("misnamed.png", PIL.Image.fromarray(RGB), {"format": "GIF"}),
    ],
)
def test_every_format_gives_the_same_picture(tmp_path, name, image, options):
    image.save(tmp_path / name, **options)
    assert np.abs(read_figure(tmp_path / name).astype(int) - RGB).max() <= 2


def test_a_photograph_is_turned_upright(tmp_path):
    (exif := PIL.Image.Exif())[0x0112] = 6
    assert (read_figure(save(tmp_path / "turned.png", np.rot90(RGB), exif=exif)) == RGB).all()


@pytest.mark.parametrize("side", [8_100, 100_000])
def test_too_many_pixels_are_refused_from_the_header_alone(tmp_path, side):
    content = bytearray(save(tmp_path / "vast.png", GREY).read_bytes())
    content[16:24] = struct.pack(">II", side, side)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    (tmp_path / "vast.png").write_bytes(content)
    with pytest.raises(InputError, match=r"vast\.png has over 64 million pixels"):
        read_figure(tmp_path / "vast.png")


def test_files_that_cannot_be_used_are_reported_and_the_rest_go_on(tmp_path):
    whole = save(tmp_path / "a/good.png", RGB).read_bytes()
    save(tmp_path / "b/good.jpg", RGB)
    for name, content in {
        "cut.png": whole[:80],
        "empty.jpg": b"",
        "._good.png": b"x",
        "bad.nxml": b"<a",
        "x.zip": b"",
    }.items():
        (tmp_path / name).write_bytes(content)
    figures, problems = found(tmp_path)
    assert list(figures) == ["good"]
    assert len(problems) == 5
    for name in ("cut.png", "empty.jpg", "bad.nxml", "x.zip", "good.jpg has the same id"):
        assert any(name in problem for problem in problems)


def test_captions_come_from_a_table_or_a_file_beside_the_image(tmp_path):
    for name in ("é 1.png", "two.v2.png"):
        save(tmp_path / name, RGB)
    (tmp_path / "two.v2.txt").write_bytes("\ufeffA polyp,\r\n5 µm.".encode())
    (table := tmp_path / "list.csv").write_text('File;Caption;License\r\né 1.png;"Two\nlines";CC0\r\n', "utf-8-sig")
    figures, _ = found(tmp_path, captions=table)
    assert {id: figure.caption for id, figure in figures.items()} == {"é 1": "Two lines", "two.v2": "A polyp, 5 µm."}
    assert [(figure.caption, figure.licence) for figure in found(table)[0].values()] == [("Two lines", "CC0")]


@pytest.mark.parametrize("packed", [None, "gztar", "zip"])
def test_an_article_package_gives_each_figure_once_with_its_own_terms(tmp_path, packed):
    folder = tmp_path / "open/PMC123"
    for name in ("j.01.g001.gif", "j.01.g001.jpg", "g2.jpg", "g3.jpg", "formula.gif"):
        save(folder / name, RGB)
    save(tmp_path / "private.jpg", RGB)
    reserved = "<permissions><copyright-statement>© Others</copyright-statement></permissions>"
    body = [
        figure_xml("j.01.g001", "<title>Polyp.</title><p>(<bold>A</bold>)&nbsp;5&#x2009;mm<sup>2</sup></p>"),
        figure_xml(
            "g2.tif",
            "<p>Reprinted.</p>",
            reserved,
        ),
        "<fig-group><caption><p>Both.</p></caption>",
        figure_xml("g3", "<p>One.</p>", "<attrib>An atlas</attrib>"),
        "</fig-group>",
        figure_xml("../../private", ""),
        '<inline-graphic xlink:href="formula.gif"/>',
    ]
    (folder / "article.nxml").write_text(article_xml("".join(body)))
    if packed:
        shutil.make_archive(tmp_path / "packed/PMC123", packed, folder.parent)
    figures, problems = found(tmp_path / ("packed" if packed else "open"))
    assert [(figure.path.name, figure.caption, figure.licence) for figure in figures.values()] == [
        ("j.01.g001.jpg", "Polyp. (A) 5 mm2", CC_BY),
        ("g2.jpg", "Reprinted.", "© Others"),
        ("g3.jpg", "Both. One.", f"{CC_BY}; credit: An atlas"),
    ]
    assert figures["g2"].source == "Polyps in vivo. Test Journal 2020. doi:10.0000/test. PMC123. Figure 1"
    assert len(problems) == 1 and "../../private" in problems[0]


def test_an_articles_entities_neither_read_files_nor_grow_without_end(tmp_path):
    save(tmp_path / "g.jpg", RGB)
    (tmp_path / "secret").write_text("secret")
    laughs = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
    for name, entities in (("a", f'<!ENTITY e9 SYSTEM "{tmp_path}/secret">'), ("b", f'<!ENTITY e0 "ha">{laughs}')):
        text = article_xml(figure_xml("g", "&e9;")).replace('"JATS.dtd">', f'"JATS.dtd" [{entities}]>')
        (tmp_path / f"{name}.nxml").write_text(text)
    figures, problems = found(tmp_path)
    assert figures["g"].caption == "" and len(problems) == 2


@pytest.mark.parametrize(
    ("caption", "hint"),
    [
        ("(A) Before and (B) after resection.", LETTERED),
        ("Findings. a White light. b Narrow band.", LETTERED),
        ("A: CT; B: MRI", LETTERED),
        ("Axial images (a\u2013d).", LETTERED),
        ("CT (left) and MRI (right).", PLACED),
        ("A mass in the left lobe, with the liver (L) and spleen (S).", UNLETTERED),
        ("Hepatitis B. A nodule is seen.", UNLETTERED),
        ("", 0),
    ],
)
def test_what_a_caption_says_about_panels(caption, hint):
    assert compound_hint(caption) == hint


@pytest.mark.parametrize(
    ("caption", "codes"),
    [("Colonoscopy, and an axial CT.", ["DRCT", "DVEN"]), ("A pet's direct effect.", []), ("H&E stain.", ["DMLI"])],
)
def test_what_a_caption_says_about_modalities(caption, codes):
    assert [CODES[place] for place in np.flatnonzero(modality_hints(caption))] == codes


def article(folder, body, names, edit=("", ""), **options):
    for name in names:
        save(folder / name, RGB)
    (folder / "article.nxml").write_text(article_xml(body, **options).replace(*edit))
    figures, problems = found(folder)
    assert not problems
    return figures


OLD_LICENCE = f'</x><license xlink:href="{CC_BY}"/><x>'  # directly under article-meta
RESERVED = "<permissions><copyright-statement>© Others</copyright-statement></permissions>"
OWNED = "<permissions><copyright-year>2009</copyright-year><copyright-holder>Press</copyright-holder></permissions>"


@pytest.mark.parametrize(
    ("body", "licence"),
    [
        (figure_xml("g", "", OWNED), "© 2009 Press"),
        (figure_xml("g", "", f'<permissions><license xlink:href="CC0"/></permissions>{RESERVED}'), "CC0; © Others"),
        (f"<boxed-text>{figure_xml('g', '')}{RESERVED}</boxed-text>", "© Others"),
        (f"<sub-article><front-stub>{RESERVED}</front-stub>{figure_xml('g', '')}</sub-article>", "© Others"),
        (figure_xml("g", "Reprinted with kind permission."), f"{CC_BY}; the caption credits another source"),
    ],
)
def test_the_articles_licence_is_not_given_to_what_it_does_not_cover(tmp_path, body, licence):
    assert article(tmp_path, body, ["g.jpg"])["g"].licence == licence


def test_an_old_dtds_licence_and_a_namespaced_article_are_read(tmp_path):
    old = article(tmp_path / "old", figure_xml("g", ""), ["g.jpg"], ("permissions>", "x>"), permissions=OLD_LICENCE)
    assert old["g"].licence == CC_BY
    spaced = "<article ", '<article xmlns="https://jats.nlm.nih.gov/ns/archiving/1.3/" '
    figure = article(tmp_path / "oai", figure_xml("g", "A polyp."), ["g.jpg"], spaced)["g"]
    assert (figure.caption, figure.licence) == ("A polyp.", CC_BY)


def test_a_picture_is_found_wherever_the_article_puts_it(tmp_path):
    a, b, c, d, e, f, g = (f'<graphic xlink:href="{name}"/>' for name in (*"abcdef", "g.eps"))
    body = f"<p>{a}</p><fig-group><caption>Group.</caption>{b}</fig-group>"
    body += f"<fig><caption>Sum.<disp-formula>{c}</disp-formula></caption><alternatives>{d}{e}{f}</alternatives></fig>"
    figures = article(tmp_path, f"{body}<fig>{g}</fig>", [f"{name}.jpg" for name in "abcefg"])
    assert {id: figure.caption for id, figure in figures.items()} == {"a": "", "b": "Group.", "e": "Sum.", "g": ""}
    assert {figure.licence for figure in figures.values()} == {CC_BY}


def test_an_editor_is_not_cited_as_an_author(tmp_path):
    person = '<contrib contrib-type="{}"><name><surname>{}</surname></name></contrib>'.format
    group = f"<contrib><collab>A Group<contrib-group>{person('author', 'Member')}</contrib-group></collab></contrib>"
    people = f"<contrib-group>{person('author', 'Ito')}{group}{person('editor', 'Roe')}</contrib-group><pub-date>"
    figures = article(tmp_path, figure_xml("g", ""), ["g.jpg"], ("<pub-date>", people))
    assert figures["g"].source.startswith("Ito, A Group. Polyps")


def test_namesakes_do_not_get_each_others_licence(tmp_path):
    for name in ("a/gr1.png", "b/gr1.png", "c/gr1.png", "a/gr2.png", "b/gr2.png"):
        save(tmp_path / "in" / name, RGB)
    table, problems = tmp_path / "list.csv", []
    table.write_text("file,caption,licence\na/gr1.png,A,CC0\nb\\gr1.png,B,Reserved\na/gr2.png,C,CC0")
    figures = Collection([tmp_path / "in"], problems.append, table)
    assert [figure.licence for figure, _ in figures] == ["CC0", "CC0", "Reserved", ""]
    assert len(problems) == 1 and "Several rows" in problems[0] and "c/gr1.png" in problems[0]


def test_deep_grey_keeps_its_transparency_and_its_sense(tmp_path):
    deep = GREY.astype(np.uint16) * 257
    clear = save(tmp_path / "clear.png", np.where(GREY == 255, 1, deep).astype(np.uint16), transparency=1)
    content = save(tmp_path / "negative.tif", 65535 - deep).read_bytes()
    black_is_zero, white_is_zero = (struct.pack("<HHIH", 262, 3, 1, sense) for sense in (1, 0))
    (tmp_path / "negative.tif").write_bytes(content.replace(black_is_zero, white_is_zero))
    over = save(tmp_path / "over.tif", np.where(GREY == 255, 1.02, GREY / 255).astype(np.float32))
    assert [(read_figure(path) == RGB).all() for path in (clear, tmp_path / "negative.tif", over)] == [True] * 3


def test_damaged_metadata_does_not_cost_the_picture(tmp_path):
    assert (read_figure(save(tmp_path / "exif.png", RGB, exif=b"Exif\0\0not EXIF at all")) == RGB).all()
    PIL.Image.fromarray(RGB).convert("CMYK").save(tmp_path / "icc.tif", icc_profile=b"not a profile")
    assert (read_figure(tmp_path / "icc.tif") == RGB).all()


def test_cmyk_is_read_by_its_profile(tmp_path):
    """The profile says that full cyan, with or without the other colours, prints as mid grey."""
    ramp, identity = bytes(range(256)), (np.eye(3) * 65536).astype(">i4").tobytes()
    lab = bytes(v for c, _, _, k in np.ndindex(2, 2, 2, 2) for v in (0 if k else 128 if c else 255, 128, 128))
    table = b"mft1" + bytes(4) + bytes([4, 3, 2, 0]) + identity + ramp * 4 + lab + ramp * 3
    header = struct.pack(">I4xI12s12x4s88x", 144 + len(table), 0x02100000, b"prtrCMYKLab ", b"acsp")
    profile = header + struct.pack(">I4sII", 1, b"A2B0", 144, len(table)) + table
    PIL.Image.fromarray(RGB).convert("CMYK").save(tmp_path / "print.tif", icc_profile=profile)
    assert np.abs(read_figure(tmp_path / "print.tif")[0, 0].astype(int) - 119).max() <= 10
