# Limits for `polyp-reid qa pairs|detect|track --limits`. These are the defaults, and any may be left out.
# A limit is met only if the whole 95% interval meets it.

# qa pairs: does this device run the bundle properly? Its INT8 engines are compared with the bundle's FP32 graphs.
device:
  most_auc_lost: 0.02
  most_distance_error: 0.04  # the mean change of a pair's distance
  most_decisions_reversed: 0.02  # the share of pairs that go from same to different, or back
  least_fps: 60  # the core alone, on a 1080p picture with a polyp in view

# qa pairs: is the model good enough for this site?
model:
  least_auc: 0.70  # the published AUC on clinic pairs is 0.80, and its 444 pairs leave that uncertain by about 0.05
  # A false "same" leaves a polyp in a patient. The published study's 246 different pairs can just show this, if none is.
  most_false_same: 0.02
  least_true_same: 0.10  # of the same pairs, so that always answering "undecided" fails
  least_scored: 0.50  # of all pairs: those in which each segment has one clear polyp

# qa detect. A polyp that is missed gets no number, which misleads nobody, so these only ask for a detector of use.
detector:
  least_ap50: 0.70
  least_sensitivity: 0.50  # at the tower's threshold

# qa track
tracking:
  most_wrong_joins: 0.02  # of the visits: the same hazard as a false "same"
  least_returns_recognised: 0.10
  least_frames_boxed: 0.50
