"""Whatever is done to a good file, reading it gives a value or one message, and never a traceback."""

import io
import json
import re
import tarfile
import zipfile
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_app.common.archives import unpack
from edge_app.common.errors import reported
from edge_app.common.settings import read_settings
from edge_app.config.schema import load_config
from edge_app.config.site import read_site
from edge_app.device.boot import stream_drop_in
from edge_app.inference.bundle import DEFAULT_BUNDLE, open_bundle
from edge_app.procedure.mot import read_boxes
from edge_app.qa.coco import read_coco
from edge_app.qa.labelling.merging import merge_raters
from edge_app.qa.labelling.real_colon import import_real_colon
from edge_app.qa.limits import Limits
from edge_app.qa.pairs.pair_set import Pair, read_pair_set
from edge_app.qa.pairs.scores import earlier_scores
from edge_app.qa.pairs.segments import Stretch
from edge_app.tower.command_queue import CommandQueue
from edge_app.video.capture.camera import card_of, is_live
from tests.properties import examples
from tests.support import ROOT

ARCHIVES = (".zip", ".tar")
ODD = [
    *(
        "",
        " ",
        "\n",
        "\r",
        "\t",
        "\0",
        "\\0",
        "\\u0000",
        "\\ud800",
        '"\\0"',
        '"\\ud800"',
        "\ufeff",
        "\x85",
        "é",
        "²",
        "٣",
    ),
    *"\"',;:.-_=#&*!?|~[]{}<>%@\\",
    *("0", "-1", "0.5", "1e-320", "1e308", "1e999", "nan", ".nan", "inf", "NaN", "null", "true", "[]", "{}", "[[1]]"),
    *("9" * 20, "9" * 400, "9" * 5000, "x" * 300, "[" * 600, "~nobody-here", "2027-13-45", "0x_", "1:2:3:4:5"),
    *("!!int x", "!!timestamp x", "!!bool x", "!!set {a}", "!!binary eA==", "&a [*a]", "<<", "? [1]", "utf-7", "big5"),
]
EDIT = st.tuples(
    st.sampled_from(range(2000)),
    st.sampled_from([odd.encode() for odd in ODD]) | st.binary(min_size=1, max_size=2),
    st.booleans(),
)


def edited(files, edits):
    """Each edit puts something odd in place of one word or sign, or before it. An archive keeps its offsets."""
    pieces = [
        [name, piece]
        for name, content in files.items()
        for piece in re.findall(rb"\0{4,}|." if name.endswith(ARCHIVES) else rb"[\w.-]+|.", content, re.DOTALL)
    ]
    for place, odd, before in edits:
        name, piece = pieces[place % len(pieces)]
        changed = (odd[:1] or b"\0") + piece[1:] if name.endswith(ARCHIVES) else odd + piece * before
        pieces[place % len(pieces)] = name, changed
    return {name: b"".join(piece for owner, piece in pieces if owner == name) for name in files}


def zipped(files, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(content := io.BytesIO(), "w", compression) as archive:
        for name, data in files.items():
            archive.writestr(zipfile.ZipInfo(name), data, compression)
    return content.getvalue()


def tarred(mode):
    with tarfile.open(fileobj=(content := io.BytesIO()), mode=mode) as archive:
        (member := tarfile.TarInfo("bündle/manifest.json")).size = 2
        archive.addfile(member, io.BytesIO(b"{}"))
    return content.getvalue()


def workbook_parts():
    book = openpyxl.Workbook()
    for row in (("video", "start_a", "end_a", "start_b", "end_b", "label"), ("v.mp4", 0.001, 0.002, 5, 9, True)):
        book.active.append(row)
    book.active["B2"].number_format = book.active["C2"].number_format = "mm:ss"
    book.save(content := io.BytesIO())
    with zipfile.ZipFile(content) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def pair_set(path):
    (found := read_pair_set(path)).refuse_problems()
    ends = [end for source in found.sources if isinstance(source, Stretch) for end in (source.start, source.end)]
    return [end.beyond(1, 0.0, 30.0) < 0.5 for end in ends if end]


def workbook(folder):
    (folder / "pairs.xlsx").write_bytes(zipped(PARTS | {SHEET: (folder / "sheet.xml").read_bytes()}))
    pair_set(folder / "pairs.xlsx")


def config(folder):
    """As far as `serve` and `set-up` go with it before they open anything."""
    loaded = load_config(folder / "config.yaml")
    for path in (loaded.data_dir, loaded.socket_path, loaded.bundle_in_use, loaded.display_file or folder):
        with suppress(OSError):
            path.stat()
    is_live(loaded.source)


def address(folder):
    text = (folder / "address").read_text(errors="replace").replace("\0", "")  # no argument can hold that
    if is_live(text) and not card_of(text):
        assert stream_drop_in(text).count("\n") == 4


def request(folder):
    commands = CommandQueue(lambda: {"state": "live"})
    commands.press = lambda *command: type("Done", (), {"result": lambda *_: {"done": True}})()
    json.dumps(commands.answer((folder / "request").read_bytes(), Event()))


def real_colon(folder):
    (folder / "out").mkdir()
    import_real_colon(folder, folder / "out", lambda *_: None)


def manifest(folder):
    for path in DEFAULT_BUNDLE.iterdir():
        if not (folder / path.name).exists():
            (folder / path.name).touch()
    open_bundle(folder)


PARTS, SHEET = workbook_parts(), "xl/worksheets/sheet1.xml"
MANIFEST = json.loads((DEFAULT_BUNDLE / "manifest.json").read_text())
MANIFEST["mucosa"]["typical"], MANIFEST["files"] = [0.5], dict.fromkeys(MANIFEST["files"], sha256(b"").hexdigest())
PAIRS = "segment_a,segment_b,label,label_2,procedure\na,b,same,0,p\nb,a,1.0,?,p\n"
BOX = "<bndbox><xmin>1</xmin><ymin>1</ymin><xmax>9</xmax><ymax>9</ymax></bndbox>"
LESION = f"<object><unique_id>1_1</unique_id>{BOX}</object>"
CASES = {
    "MOT text": (
        {"boxes.txt": "frame,id,l,t,w,h,s\n1,1,5,5,9,9,0.5,2,-1,-1\n2;1;5,5;5;9;9\n"},
        lambda folder: read_boxes(folder / "boxes.txt").of(1, (99, 99)),
    ),
    "views": (
        {
            "pairs.csv": PAIRS,
            "segments.csv": "segment,path,frame,x0,y0,x1,y1\na,v.mp4,3,1,1,9,9\nb,v,,1,1,9,9\n",
            "v.mp4": "",
        },
        lambda folder: pair_set(folder / "pairs.csv"),
    ),
    "times": (
        {"pairs.csv": "video,start_a,end_a,start_b,end_b,label\nv,1:02.5,0:01:23:12,5,9,no\n", "v.mp4": ""},
        lambda folder: pair_set(folder / "pairs.csv"),
    ),
    "workbook": ({"sheet.xml": PARTS[SHEET], "v.mp4": ""}, workbook),
    "raters": (
        {"a.csv": "segment_a,segment_b,label\na,b,same\n", "b.csv": "segment_a;segment_b;label;note\nb;a;0;x\n"},
        lambda folder: merge_raters(folder / "a.csv", folder / "b.csv", folder / "both.csv"),
    ),
    "scores": (
        {"scores.csv": "segment_a,segment_b,label,distance,decision\na,b,1,0.25,same\n"},
        lambda folder: earlier_scores(folder, [Pair("a", "b", 1)]),
    ),
    "site": (
        {"site.csv": "serial,room,time_zone,left,top,right,bottom\n012,A,,0,0,99,99\n"},
        lambda folder: read_site(folder / "site.csv"),
    ),
    "config": (
        {
            "config.yaml": "source: v.mp4\ndisplay: o.mp4\ndata_dir: d\ncontrol_socket: s\nbundle: b\nsite: t\n"
            "retention_days: 9\ncapture: {size: [9, 9], rate: 60}\nscope: {picture: [0, 0, 99, 99]}\n"
            "pedal: {keys: {KEY_A: undo}}\n"
        },
        config,
    ),
    "limits": (
        {"limits.yaml": re.sub(r" *#.*", "", (ROOT / "deploy/qa-limits.yaml").read_text())},
        lambda folder: read_settings(folder / "limits.yaml", Limits),
    ),
    "COCO": (
        {
            "boxes.json": '{"images":[{"id":1,"file_name":"a.jpg"}],"annotations":[{"image_id":1,"bbox":[1,1,9,9]}]}',
            "a.jpg": "",
        },
        lambda folder: read_coco(folder / "boxes.json"),
    ),
    "REAL-Colon": (
        {
            "video_info.csv": "unique_video_name,fps\n1,30\n",
            "1_annotations/1_0.xml": f'<?xml version="1.0" encoding="utf-8"?><annotation>{LESION}</annotation>',
            "1_frames/1_0.jpg": "",
        },
        real_colon,
    ),
    "request": ({"request": '{"command": "mark", "polyp": 2}\n'}, request),
    "manifest": ({"manifest.json": json.dumps(MANIFEST)}, manifest),
    "zip": (
        {"a.zip": zipped({"bündle/a": b"a" * 99, "b": b""}, zipfile.ZIP_DEFLATED)},
        lambda folder: unpack(folder / "a.zip", folder / "out"),
    ),
    "tar": ({"a.tar": tarred("w")}, lambda folder: unpack(folder / "a.tar", folder / "out")),
    "tar.xz": ({"a.tar": tarred("w:xz")}, lambda folder: unpack(folder / "a.tar", folder / "out")),
    "address": ({"address": "rtsp://admin:secret@[2001:db8::7]:554/live"}, address),
}


def read(case, change=lambda files: files):
    """The exit status."""
    files, reader = CASES[case]
    with TemporaryDirectory() as folder:
        for name, content in change({name: as_bytes(content) for name, content in files.items()}).items():
            Path(folder, name).parent.mkdir(exist_ok=True)
            Path(folder, name).write_bytes(content)
        try:
            with reported():
                reader(Path(folder))
        except SystemExit as refusal:
            return refusal.code
    return 0


def as_bytes(content):
    return content.encode() if isinstance(content, str) else content


@pytest.mark.parametrize("case", CASES)
def test_the_good_file_is_read(case):
    assert read(case) == 0


@pytest.mark.parametrize("case", CASES)
@examples(60)
@given(st.lists(EDIT, min_size=1, max_size=3))
def test_any_other_is_read_or_refused(case, edits):
    assert read(case, lambda files: edited(files, edits)) in (0, 2)


@pytest.mark.parametrize(
    ("case", "good", "bad"),
    [
        ("config", b"days: 9", b"days: 2027-13-45"),
        ("config", b"days: 9", b"days: !!bool x"),
        ("config", b"days: 9", b"days: " + b"[" * 600),
        ("config", b"dir: d", b"dir: ~nobody-here"),
        ("config", b"dir: d", b'dir: "\\0"'),
        ("config", b"dir: d", b'dir: "\\ud800"'),
        ("REAL-Colon", b"utf-8", b"utf-9"),
        ("workbook", b'<row r="2"', b'<row r="99999999999"'),
        ("zip", "ü".encode(), b"\xff\xff"),
        ("tar", "=bü".encode(), b"=b\0\0"),
    ],
    ids=lambda value: repr(value[:20]),
)
def test_what_a_long_search_has_found_is_refused(case, good, bad):
    assert read(case, lambda files: {name: content.replace(good, bad) for name, content in files.items()}) == 2
