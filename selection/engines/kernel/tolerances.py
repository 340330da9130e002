"""How far the SVM's dual is solved."""

DEFAULT_TOLERANCE = 1e-3  # libsvm's
TIGHT = 1e-6  # near the kernel's own precision
