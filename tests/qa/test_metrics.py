import numpy as np
import pytest
from scipy.stats import binomtest, norm
from sklearn.metrics import average_precision_score, cohen_kappa_score, roc_auc_score, roc_curve

from edge_app.common.machine import power_mode
from edge_app.common.settings import read_settings
from edge_app.qa.bootstrap import Bootstrap
from edge_app.qa.limits import Limits
from edge_app.qa.metrics import Ranking, kappa
from edge_app.qa.pairs.pair_set import Pair
from tests.support import ROOT


@pytest.mark.parametrize("seed", range(8))
def test_every_metric_agrees_with_scikit_learn_with_ties_weights_and_gaps(seed):
    rng = np.random.default_rng(seed)
    labels, second = rng.integers(2, size=(2, 400)).astype(float)
    distances = (rng.normal(size=400) - labels).round(seed % 3)
    weights = rng.integers(4, size=400) if seed % 2 else np.ones(400)
    labels[:10], distances[10:20] = np.nan, np.nan
    ranking, rest = (
        Ranking(distances, labels),
        {"y_true": labels[20:], "y_score": -distances[20:], "sample_weight": weights[20:]},
    )
    false, true, _ = roc_curve(**rest, drop_intermediate=False)
    for metric, wanted in (
        (ranking.auc, roc_auc_score(**rest)),
        (ranking.average_precision, average_precision_score(**rest)),
        (ranking.sensitivity(0.01), true[false <= 0.01].max()),
        (ranking.sensitivity(0.05), true[false <= 0.05].max()),
        (kappa(labels, second), cohen_kappa_score(labels[10:], second[10:], sample_weight=weights[10:])),
    ):
        assert metric(weights[None].astype(float))[0] == pytest.approx(wanted, abs=1e-9)


@pytest.mark.parametrize("labels", [[1, 1], [0, 0], [np.nan] * 2])
def test_one_class_gives_no_figure(labels):
    ranking = Ranking(np.array([0.1, 0.2]), np.array(labels, float))
    metrics = ranking.auc, ranking.average_precision, ranking.sensitivity(0.05)
    assert np.isnan([metric(np.ones((1, 2))) for metric in metrics]).all()


@pytest.mark.parametrize(("procedures", "across"), [(37, False), (12, False), (37, True)])
def test_the_interval_covers_the_true_auc_about_95_times_in_100(procedures, across):
    """444 pairs at an AUC of 0.80, in which each procedure shifts its same and its different pairs."""
    rng, spread, covered = np.random.default_rng(0), 0.6, []
    labels, own = (np.arange(444) // procedures % 2).astype(float), np.arange(444) % procedures
    other = np.where(across & (labels == 0), (own + rng.integers(1, procedures, 444)) % procedures, own)
    bootstrap = Bootstrap.of_pairs(
        [Pair("", "", 0, None, False, f"p{a}", f"p{b}") for a, b in zip(own, other, strict=True)]
    )
    for _ in range(300):
        shifts = rng.normal(0, spread, (2, procedures))[labels.astype(int)]
        shift = (shifts[np.arange(444), own] + shifts[np.arange(444), other]) / np.where(own == other, 2, 2**0.5)
        distances = rng.normal(size=444) + shift - labels * norm.ppf(0.8) * (2 + 2 * spread**2) ** 0.5
        figure = bootstrap.figure(Ranking(distances, labels).auc, 222)
        covered.append(figure["low"] <= 0.8 <= figure["high"])
    assert 0.92 <= np.mean(covered) <= 0.99  # 95%, give or take the chance of 300 trials; a little wide is safe


def test_no_errors_in_a_few_pairs_is_not_certainty():
    bootstrap = Bootstrap.of_pairs([Pair(f"a{n}", f"b{n}", 0) for n in range(20)])
    figure = bootstrap.share(np.zeros(20), np.ones(20, bool))
    assert list(figure.values()) == pytest.approx([0, *binomtest(0, 20).proportion_ci()])


def test_without_procedures_segments_that_are_one_polyp_are_resampled_together():
    bootstrap = Bootstrap.of_pairs([Pair("a", "b", 1), Pair("b", "c", 1), Pair("c", "d", 0)])
    assert (bootstrap.unit, bootstrap.units) == ("polyps", 2)


def test_the_example_limits_are_the_defaults():
    assert read_settings(ROOT / "deploy/qa-limits.yaml", Limits) == Limits()


def test_a_jetsons_power_mode_is_named(tmp_path):
    conf = "# < POWER_MODEL ID=2 NAME=old >\n< POWER_MODEL ID=0 NAME=15W >\n< POWER_MODEL ID=2 NAME=MAXN_SUPER >\n"
    for name, text in (("var/lib/nvpmodel/status", "pmode:0002"), ("etc/nvpmodel.conf", conf)):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text(text)
    assert power_mode(tmp_path) == "MAXN_SUPER"
