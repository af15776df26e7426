"""The hyperparameters, which both frameworks share."""

LEARNING_RATE = 1e-2  # after the warm-up; it then falls along a cosine
WARMUP_STEPS = 100
BETA_2 = 0.98
EPSILON = 1e-7
LARGEST_NORM = 1.0  # of all gradients together
SAVE_EVERY = 200
BEAM_SIZE = 4
