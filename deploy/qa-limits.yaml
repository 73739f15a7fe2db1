# Limits for `polyp-reid qa pairs --limits`. These are the defaults, and any may be left out.

# Does this device run the bundle properly? Its INT8 engines are compared with the bundle's FP32 graphs.
device:
  most_auc_lost: 0.02
  most_distance_error: 0.04  # the mean change of a pair's distance
  most_decisions_reversed: 0.02  # the share of pairs that go from same to different, or back
  least_fps: 60  # the core alone, on a 1080p picture with a polyp in view

# Is the model good enough for this site? The defaults leave room for clinic pairs, where the published AUC is 0.80.
model:
  least_auc: 0.70
  most_false_same: 0.08  # of the different pairs
  least_true_same: 0.10  # of the same pairs, so that always answering "undecided" fails
  least_scored: 0.50  # of all pairs: those in which each segment has one clear polyp
