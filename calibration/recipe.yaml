# The recipe of the bundle in engines/. README.md beside it gives the reasons, and the Makefile the data.
seed: 1
validation: 0.1

detector: {steps: 11000, batch: 24, learning_rate: 1.5e-3, size: [288, 224], phantom_walls: 8, validation: 0}
encoder: {steps: 800, batch: 96, learning_rate: 7.0e-4, handicap: 0}
fusion: {steps: 600}
patches: {steps: 1600, learning_rate: 3.0e-3}
calibration: {false_same: 0.0015, together: 6}
