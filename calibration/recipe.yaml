# The recipe of the bundle in engines/. README.md beside it gives the reasons.
boxes: colon/train/boxes.json
photographs: figures/modality/labels.csv
card: ../engines/MODEL_CARD.md
backbone: mobilenetv4_conv_small.e2400_r224_in1k

detector: {steps: 11000, batch: 24, learning_rate: 1.5e-3, size: [288, 224], phantom_walls: 8}
inside:
  inside: {DVEN: 2}
  outside: {GNCP: 6, DVDM: 6, DVOR: 2, D3DR: 1, DMLI: 1, GHDR: 1, GSCR: 1}
encoder: {steps: 800, batch: 96, learning_rate: 7.0e-4, side: 128, context: 1.5, temperature: 0.07, decoys: 0.5, seed: 1}
whitening_shrinkage: 0.7
fusion: {steps: 300, batch: 192, learning_rate: 5.0e-4, temperature: 0.07, restraint: 1.0}

thresholds: {detect: 0.55, follow: 0.4, same: 0.31, new: 0.38, margin: 0.04, contrast: 0.75, cut: 0.5}
