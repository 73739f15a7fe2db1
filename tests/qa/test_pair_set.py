import datetime
import unicodedata

import openpyxl
import pytest

from edge_app.common.errors import InputError
from edge_app.qa.pairs.pair_set import read_pair_set
from edge_app.qa.pairs.segments import Position


@pytest.fixture(autouse=True)
def videos(tmp_path):
    (tmp_path / "clips").mkdir()
    (tmp_path / unicodedata.normalize("NFD", "clips/Éva.mp4")).touch()


def read(tmp_path, text):
    (tmp_path / "pairs.csv").write_text(text)
    return read_pair_set(tmp_path / "pairs.csv")


@pytest.mark.parametrize(
    "text",
    [
        "video,start_a,end_a,start_b,end_b,label\nclips/Éva.mp4,10,20,1:05.5,0:01:07:12,1\n",
        "Video A;Start A;End A;Video B;Start B;End B;Label\nclips\\Éva.MP4;10,0;20;clips\\Éva;1:05,5;00:01:07:12;Yes\n",
        'segment_a,segment_b,label\n"clips/Éva.mp4,10,20","clips/Éva.mp4, 01:05.500, 0:01:07;12",TRUE\n',
    ],
)
def test_stretches_as_people_write_them(tmp_path, text):
    pair_set = read(tmp_path, text)
    assert [source[3:] for source in pair_set.sources] == [((None, 10), (None, 20)), ((65.5, 0), (67, 12))]
    assert (pair_set.problems, pair_set.pairs[0].label, pair_set.sources[0].path.exists()) == ([], 1, True)


@pytest.mark.parametrize(
    ("start", "end", "cause"),
    [("20", "10", "before its start"), ("12.5", "20", "neither a frame"), ("1:75", "", "neither")],
)
def test_an_unclear_stretch_is_a_problem_and_no_guess(tmp_path, start, end, cause):
    (problem,) = read(tmp_path, f"video,start_a,end_a,start_b,end_b,label\nclips/Éva.mp4,{start},{end},1,2,1").problems
    assert problem.startswith("pairs.csv, row 2")
    assert cause in problem


@pytest.mark.parametrize(
    ("value", "shown", "seconds"),
    [
        (datetime.time(1, 23), "h:mm", 83),
        (datetime.time(0, 1, 23, 500000), "mm:ss.0", 83.5),
        (datetime.timedelta(hours=25, minutes=10), "[h]:mm:ss", 90600),
    ],
)
def test_an_excel_time_is_read_as_it_was_shown(tmp_path, value, shown, seconds):
    book = openpyxl.Workbook()
    book.active.append(["video", "start_a", "end_a", "start_b", "end_b", "label"])
    book.active.append(["clips/Éva.mp4", value, None, 1, 2, 0])
    book.active["B2"].number_format = shown
    book.save(tmp_path / "pairs.xlsx")
    assert read_pair_set(tmp_path / "pairs.xlsx").sources[0].start == Position(seconds, 0)


@pytest.mark.parametrize(
    ("name", "cause"), [("pairs.xlsx", "not a workbook"), ("pairs.xls", "Save it as .xlsx"), ("pairs.csv", "no pairs")]
)
def test_what_is_no_table_is_refused(tmp_path, name, cause):
    (tmp_path / name).write_text("junk")
    with pytest.raises(InputError, match=cause):
        read_pair_set(tmp_path / name)


def test_the_table_of_segments_is_found_in_any_case(tmp_path):
    (tmp_path / "a.jpg").touch()
    (tmp_path / "pairs.csv").write_text("segment_a,segment_b,label\nA,B,same")
    (tmp_path / "Segments.CSV").write_text("segment,path,x0,y0,x1,y1\nA,a.jpg,0,0,9,9\nB,a.jpg,1,1,9,9")
    pair_set = read_pair_set(tmp_path / "pairs.csv")
    assert ([view.segment for view in pair_set.sources], pair_set.problems) == (["A", "B"], [])
