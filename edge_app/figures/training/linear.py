"""The heads that read the backbone: ridge regressions, scaled so that their confidence holds on unseen images."""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax
from sklearn.linear_model import LogisticRegression, RidgeCV

from edge_app.figures.heads import Head
from edge_app.figures.modalities import CODES

PENALTY = 0.2  # for each feature
UNSEEN = -100.0  # the logit of a class without examples


def fit_modality(features: np.ndarray, codes: np.ndarray, weights: np.ndarray) -> Head:
    targets = codes[:, None] == np.array(CODES)
    layer, left_out = _ridge(features, targets, weights)
    sharpness = minimize_scalar(lambda s: -weights @ log_softmax(s * left_out, 1)[targets], bounds=(1, 20)).x
    layer *= sharpness
    layer[-1, ~targets.any(0)] = UNSEEN
    return Head([layer])


def fit_compound(features: np.ndarray, evidence: np.ndarray, compound: np.ndarray, judged: np.ndarray) -> Head:
    """Fits the compound head. The splitter's evidence comes in second, or it would drown among the features."""
    layer, left_out = _ridge(features, compound[:, None], np.where(judged, 1, 0.3))
    mix = LogisticRegression(C=10).fit(np.hstack([left_out, evidence]), compound, np.where(judged, 1, 0.02))
    look, rest = mix.coef_[0, 0], mix.coef_[:, 1:].T
    return Head([np.vstack([look * layer[:-1], rest, look * layer[-1] + mix.intercept_])])


def _ridge(features: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns the layer, and what it would give each example if that one had been left out."""
    mean, spread = features.mean(0), features.std(0) + 1e-3
    # With a scorer, it keeps the predictions and not their errors.
    ridge = RidgeCV([PENALTY * len(mean)], scoring="neg_mean_squared_error", store_cv_results=True)
    ridge.fit((features - mean).astype(float) / spread, targets.astype(float), weights)
    layer = np.vstack([ridge.coef_.reshape(-1, len(mean)).T, np.ravel(ridge.intercept_)])
    return Head([layer]).standardising(mean, spread).layers[0], ridge.cv_results_.reshape(targets.shape)
