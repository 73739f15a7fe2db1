import pytest

from edge_app.qa.bootstrap import Figure, exact_interval
from edge_app.qa.verdict import Criterion, judged, measured


def false_same(hits, pairs):
    low, high = exact_interval(hits / pairs, pairs)
    return Criterion("false_same", "", Figure(value=hits / pairs, low=low, high=high), "at most", 0.02, pairs, "pairs")


@pytest.mark.parametrize(
    ("hits", "pairs", "verdict"),
    [
        (0, 246, "passed"),
        (1, 246, "not enough data"),
        (0, 11, "not enough data"),
        (11, 246, "failed"),
        (2, 2, "failed"),
    ],
)
def test_the_whole_interval_decides(hits, pairs, verdict):
    assert false_same(hits, pairs).verdict == verdict


@pytest.mark.parametrize(("hits", "pairs"), [(0, 11), (1, 246), (1, 100), (2, 40)])
def test_as_many_more_pairs_as_it_asks_for_settle_it_and_a_tenth_fewer_do_not(hits, pairs):
    needed = pairs + false_same(hits, pairs).more_needed()
    assert false_same(hits * needed / pairs, needed).verdict != "not enough data"
    assert false_same(hits * 0.9 * needed / pairs, 0.9 * needed).verdict == "not enough data"


def test_an_interval_that_procedures_have_widened_needs_more_than_a_binomial_one():
    wide = Criterion("", "", Figure(value=0.01, low=0.0, high=0.04), "at most", 0.02, 2000, "pairs")
    (criterion,) = judged({"model": [wide]}, procedures=8)["verdicts"]["model"]["criteria"]
    assert criterion["needs"].startswith("it needs about 16000 more pairs, which is about 64 more procedures")


def test_a_failure_outweighs_too_little_data_and_only_a_pass_is_true():
    slow = Criterion("fps", "", measured(30), "at least", 60)
    assert [judged({"device": found})["verdict"] for found in ([slow, false_same(0, 5)], [false_same(0, 5)])] == [
        "failed",
        "not enough data",
    ]
    assert judged({"device": [false_same(0, 5)]})["passed"] is False
