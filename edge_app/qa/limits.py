"""A site's limits. deploy/qa-limits.yaml gives the reason for each default."""

from typing import Annotated

from pydantic import Field, PositiveFloat

from edge_app.common.settings import Settings

Share = Annotated[float, Field(ge=0, le=1)]


class DeviceLimits(Settings):
    most_auc_lost: Share = 0.02
    most_distance_error: Share = 0.04
    most_decisions_reversed: Share = 0.02
    least_fps: PositiveFloat = 60


class ModelLimits(Settings):
    least_auc: Share = 0.70
    most_false_same: Share = 0.02
    least_true_same: Share = 0.10
    least_scored: Share = 0.50


class DetectorLimits(Settings):
    least_ap50: Share = 0.70
    least_sensitivity: Share = 0.50


class TrackingLimits(Settings):
    most_wrong_joins: Share = 0.02
    least_returns_recognised: Share = 0.10
    least_frames_boxed: Share = 0.50


class Limits(Settings):
    device: DeviceLimits = DeviceLimits()
    model: ModelLimits = ModelLimits()
    detector: DetectorLimits = DetectorLimits()
    tracking: TrackingLimits = TrackingLimits()
