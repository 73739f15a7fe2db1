import tracemalloc

import pytest

from edge_app.common.errors import InputError
from edge_app.common.files import MOST_TEXT
from edge_app.frames.box import Box
from edge_app.procedure.mot import MOST_LINES, read_boxes, read_rows


def boxes_of(tmp_path, text):
    (path := tmp_path / "boxes.txt").write_bytes(text.encode())
    return read_boxes(path)


@pytest.mark.parametrize(
    "text",
    [
        "2,7,10.5,20,30,40,0.5,-1,-1,-1\n",
        "\ufeffframe,id,left,top,width,height,score\r\n\r\n2.0, -1, 10.5, 20, 30, 40, 0.5\r\n",
        "2;7;10,5;20;30;40;0,5\n",
        "2\t7\t10,5\t20\t30\t40\t0,5\n",
        "2 polyp 10.5 20 30 40\n",
        '"2","7","10.5","20","30","40"\n' * 2,
    ],
)
def test_files_as_people_save_them_read_alike(tmp_path, text):
    assert [found.box for found in boxes_of(tmp_path, text).of(2, (99, 99))] == [Box(10.5, 20, 40.5, 60)]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("1,1,5,5", "those numbers"),
        ("1,1,a,5,5,5", "those numbers"),
        ("0,1,5,5,5,5", "count from 1"),
        ("1,1,nan,5,5,5", "out of range"),
        ("1,1,0.5,0.5,0.1,0.1", "in pixels"),
    ],
)
def test_a_bad_line_is_named(tmp_path, line, cause):
    with pytest.raises(InputError, match=f"line 2: .*{cause}"):
        boxes_of(tmp_path, f"1,1,5,5,5,5\n{line}\n")


def test_boxes_are_cut_to_the_frame_and_those_left_over_are_counted(tmp_path):
    boxes = boxes_of(tmp_path, "1,1,-10,0,30,30\n1,1,500,0,30,30\n9,1,0,0,30,30\n")
    assert [found.box for found in boxes.of(1, (99, 99))] == [Box(0, 0, 20, 30)]
    assert boxes.unused == 2


@pytest.mark.parametrize(
    ("line", "times", "refusal"),
    [
        pytest.param("1 1 5 5 5 5\n", MOST_LINES + 1, "over 2,000,000 lines", id="too many lines"),
        pytest.param("1,", 5_000_000, "line 2", id="one endless line"),
        pytest.param("x\n", 1_000_000, "line 20: [^\n]*$", id="nothing but mistakes"),
    ],
)
def test_a_huge_file_is_refused_in_little_memory(tmp_path, line, times, refusal):
    (path := tmp_path / "boxes.txt").write_text(line * times + "\nx")
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=refusal):
            read_boxes(path)
        assert tracemalloc.get_traced_memory()[1] < 80 << 20  # parsed into rows, these would take several times that
    finally:
        tracemalloc.stop()


def test_a_video_given_as_boxes_is_refused_unread(tmp_path):
    with (path := tmp_path / "boxes.txt").open("wb") as file:
        file.truncate(MOST_TEXT + 1)
    with pytest.raises(InputError, match="128 MB"):
        read_boxes(path)


def test_twenty_boxes_in_a_frame_are_the_most(tmp_path):
    lines = [f"3,1,{left},5,5,5\n" for left in range(21)]
    assert len(boxes_of(tmp_path, "".join(lines[:20])).of(3, (99, 99))) == 20
    with pytest.raises(InputError, match="over 20 boxes in frame 3"):
        boxes_of(tmp_path, "".join(lines))


@pytest.mark.parametrize(
    ("rest", "visit"),
    [
        ("2", 2),
        ("2,-1,-1", 2),
        ("2,\u22121,\u22121", 2),
        ("2,(1),(1)", 2),
        ("2,-1,", 2),
        ("2,0.8", -1),
        ("2,4.5,0", -1),
    ],
)
def test_column_8_is_the_visit_however_a_spreadsheet_writes_the_unused_columns(tmp_path, rest, visit):
    (path := tmp_path / "truth.txt").write_text(f"1,1,10,20,30,40,1,{rest}", "utf-8")
    assert [row.visit for row in read_rows(path)] == [visit]
