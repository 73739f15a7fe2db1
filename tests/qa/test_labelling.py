"""From recordings and records, through the labelling page in a real browser, to a check."""

import csv
import shutil

import pytest

from edge_app.common.errors import InputError
from edge_app.frames.host import HostFrame
from edge_app.qa.labelling.merging import merge_raters
from edge_app.record.archive import Archive
from edge_app.record.store import About, create_record, jpegs, read_record
from edge_app.reid.controls.commands import Action, Command
from edge_app.reid.pipeline import Pipeline
from edge_app.reid.scope.scope import Scope, ScopeSettings
from tests.support import AGAIN, FIRST, OTHER, WALL, phantom, polyp_reid, read_json, screens, write_video


def rows_of(path):
    return list(csv.DictReader(path.read_text().splitlines()))


@pytest.fixture(scope="module")
def labelling(demo, tmp_path_factory):
    polyp_reid("qa", "label", demo, "--out", out := tmp_path_factory.mktemp("set"))
    return out


@pytest.fixture
def start(labelling, browser):
    """Gives a new tab of one browser, with that rater's name entered."""
    context = browser.new_context()

    def started(rater, folder=labelling, before=""):
        (page := context.new_page()).add_init_script(before)
        page.goto((folder / "label.html").as_uri())
        page.locator("#rater").fill(rater)
        page.keyboard.press("Enter")
        return page

    yield started
    context.close()


def saved(page, folder, press=None):
    with page.expect_download() as download:
        page.click(press) if press else page.keyboard.press("Enter")
    download.value.save_as(path := folder / download.value.suggested_filename)
    return path


def test_two_raters_label_in_turn_and_their_files_merge(demo, labelling, start, tmp_path):
    summary = read_json(demo / "summary.json")
    polyps = {f"P1-{seen['sighting']}": polyp["id"] for polyp in summary["polyps"] for seen in polyp["sightings"]}
    page = start("Sud, J.")
    answers = ["s" if polyps[a] == polyps[b] else "d" for a, b, *_ in page.evaluate("pairs")]
    assert not {"Polyp", "distance"} & set(page.inner_text("body").split())
    page.keyboard.type("u")
    page.keyboard.press("ArrowLeft")
    page.keyboard.type("".join(answers[:3]))
    page = start("sud, j.")  # after closing the page
    assert (page.inner_text("#name"), page.inner_text("#progress")) == ("sud, j.", "Pair 4 of 6. Answered: 3.")
    page.keyboard.type("".join(answers[3:]))
    first = saved(page, labelling, "#leave")
    page.keyboard.type("=Other\n" + "u" + "".join(answers[1:5]))
    second = saved(page, labelling, "#save")
    assert (first.name, rows_of(second)[0]["rater"]) == ("pairs-sud-j-.csv", "'=Other")

    polyp_reid("qa", "merge", first, second, "--out", merged := labelling / "pairs.csv")
    assert [row["label_2"][:1] for row in rows_of(merged)] == ["u", *answers[1:5], ""]
    polyp_reid("qa", "pairs", merged, "--out", tmp_path, status=1)
    result = read_json(tmp_path / "result.json")
    assert (result["auc"], result["kappa"]["rater_1_and_rater_2"]["pairs"]) == (1, 4)
    assert phantom()[70][1][1].long_side / 450 < 0.3  # so most pairs' smaller polyp is not in the largest band
    assert result["by_size"]["15% to 30%"]["different_pairs"] >= 3


def test_a_second_tab_keeps_the_firsts_answers(start):
    one, other = start("Ann"), start("Ann")
    one.keyboard.type("ss")
    other.keyboard.press("ArrowRight")
    other.keyboard.press("ArrowRight")
    other.keyboard.type("d")
    assert start("Ann").evaluate("labels")[:4] == ["same", "same", "different", None]


def test_enter_saves_only_at_the_end_and_the_keys_work_on_a_cyrillic_layout(start, tmp_path):
    page, downloads = start("Оля"), []
    page.on("download", downloads.append)
    page.keyboard.press("Enter")
    for _ in range(6):
        page.evaluate("document.dispatchEvent(new KeyboardEvent('keydown', {key: 'ы', code: 'KeyS'}))")
    assert [row["label"] for row in rows_of(saved(page, tmp_path))] == ["same"] * 6
    assert len(downloads) == 1


def test_storage_that_fails_is_said_and_loses_no_answer(start, tmp_path):
    page = start("Ann", before="Storage.prototype.setItem = () => { throw new Error('full') }")
    page.keyboard.type("sd")
    assert "cannot keep your answers" in page.get_by_role("alert").inner_text()
    assert [row["label"] for row in rows_of(saved(page, tmp_path, "#save"))] == ["same", "different"]


@pytest.mark.parametrize(
    ("second", "said"),
    [
        (None, "one rater's"),
        ("a,b,0,one,ANN\n", "one rater's"),
        ("", "no labelled pair"),
        ("a,b,0,another,Bo\n", "not of the same set"),
        ("c,d,0,,\n", "not of the same set"),
    ],
)
def test_files_that_are_not_two_raters_of_one_set_are_not_merged(tmp_path, second, said):
    header = "segment_a,segment_b,label,set,rater\n"
    (one := tmp_path / "one.csv").write_text(header + "a,b,1,one,Ann\n")
    (other := tmp_path / "other.csv").write_text(header + (second or ""))
    with pytest.raises(InputError, match=said):
        merge_raters(one, one if second is None else other, tmp_path / "pairs.csv")


def test_videos_and_what_was_mined_from_them_give_the_same_pairs_some_of_them_across(tmp_path, start):
    (videos := tmp_path / "videos").mkdir()
    write_video(videos / "Jane Doe.mp4", [*screens(50, 90), *screens(*WALL), *screens(285, 325)])
    write_video(videos / "John Roe.mp4", screens(165, 205))
    shutil.copy(videos / "John Roe.mp4", videos / "copy.mp4")
    polyp_reid("mine", videos, "--out", tmp_path / "mined")
    for source in ("videos", "mined"):
        said = polyp_reid("qa", "label", tmp_path / source, "--out", out := tmp_path / f"from-{source}").stdout
        assert said.startswith("Pairs to label: 1. Across procedures: 2.")
        assert sorted(path.name for path in out.iterdir()) == ["label.html", "segments.csv", "views"]
    (page := start("Ann", out)).keyboard.type("s")
    pairs = saved(page, out)
    assert [(row["label"], row["kind"]) for row in rows_of(pairs)] == [
        ("same", "within"),
        *[("different", "across")] * 2,
    ]
    polyp_reid("qa", "pairs", pairs, "--out", tmp_path / "out", status=1)
    result = read_json(tmp_path / "out/result.json")
    assert (result["auc"], result["by_kind"]["across"]["different_pairs"]) == (1, 2)


@pytest.fixture(scope="module")
def tower_with_presses(models, tmp_path_factory):
    """Its config. In March staff reject polyp 1's return and say that polyp 2 is polyp 1. April's record is damaged."""
    core, results = Pipeline(models, Scope(ScopeSettings())), []
    for stretch, presses in ((FIRST, []), (OTHER, []), (AGAIN, [Command(Action.reject), Command(Action.same, 1, 2)])):
        for image in (*screens(*WALL), *screens(*stretch)):
            results.append(core.step(HostFrame([image], len(results) / 30)))
        results += map(core.apply, presses)
    folder = tmp_path_factory.mktemp("tower")
    about = About(
        bundle="b", backend="cpu", ending="complete", frames=200, dropped_frames=3, started="2027-03-01T09:00Z"
    )
    events, views = (
        [e for result in results for e in result.events],
        {k: v for r in results for k, v in r.views.items()},
    )
    create_record(Archive(folder).reserve(), about, events, jpegs(views))
    create_record(Archive(folder).reserve(), about.model_copy(update={"started": None}))
    Archive(folder).reserve().write_text("junk" * 99)
    (config := folder / "config.yaml").write_text(f"data_dir: {folder}")
    return config


def test_staffs_presses_are_labelled_pairs(tower_with_presses, tmp_path):
    polyp_reid("qa", "label", "R00001", "--config", tower_with_presses, "--out", tmp_path)
    events = read_record(tower_with_presses.with_name("records") / "R00001.sqlite").events
    first, other, again = dict.fromkeys(f"P1-{event.sighting}" for event in events if event.kind == "sighted")
    assert sorted(tuple(row.values())[:3] for row in rows_of(tmp_path / "staff-pairs.csv")) == [
        (first, other, "same"),
        (first, again, "different"),
    ]


def test_the_trend_counts_by_month_and_names_a_damaged_record(tower_with_presses, tmp_path, open_page):
    assert "R00003" in polyp_reid("qa", "trend", "--config", tower_with_presses, "--out", tmp_path).stderr
    march, undated = read_json(tmp_path / "result.json")["months"]
    wanted = {"month": "2027-03", "sightings": 3, "undecided": 0, "rejected": 1, "joined_by_staff": 1, "joined": 0}
    assert (wanted.items() <= march.items(), undated["month"]) == (True, "clock not set")
    assert "1.5%\n3 of 200" in open_page(tmp_path / "report.html").locator("tr").nth(1).inner_text()
