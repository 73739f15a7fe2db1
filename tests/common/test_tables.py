import pytest

from edge_app.common.errors import InputError
from edge_app.common.tables import number, read_table, write_table


@pytest.mark.parametrize(
    "text",
    [
        "name,x\n007,1.5\nÉva,2\n",
        "\ufeffname;x\r\n007;1,5\r\n;\r\nÉva;2\r\n",
        "Site A, March\n\nX , Name\n1.5, 007\n2,Éva",
        'sep=,\nname,x,note\n"007","1,5","a; b"\nÉva,2\n',
        "name,x\n007,1.5\nE\u0301va,2\n",
        "name\tx\r007\t1.5\rÉva\t2\r",
    ],
)
def test_files_as_people_save_them_read_alike(tmp_path, text):
    (path := tmp_path / "table.csv").write_bytes(text.encode())
    rows = read_table(path, ("name", "x"))
    assert [(row.cells["name"], number(row.cells["x"])) for row in rows] == [("007", 1.5), ("Éva", 2)]


def test_rows_keep_the_numbers_that_a_spreadsheet_shows(tmp_path):
    (path := tmp_path / "table.csv").write_text("title\nname\n\na\nb\n")
    assert [row.number for row in read_table(path, ("name",))] == [4, 5]


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"", "no header"), (b"a,b\n", "columns name, x"), (b"name,x,X\n", "two columns"), (b"name,x\n\xc9va,1", "UTF-8")],
)
def test_a_bad_table_is_refused_with_its_cause(tmp_path, content, cause):
    (path := tmp_path / "table.csv").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read_table(path, ("name", "x"))


def test_a_formula_is_written_as_text_and_a_negative_number_as_a_number(tmp_path):
    write_table(path := tmp_path / "table.csv", ("a", "b", "c"), [("=1+1", -1, None)])
    assert path.read_text().splitlines() == ["a,b,c", "'=1+1,-1,"]
