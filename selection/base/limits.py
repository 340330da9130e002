"""Size limits. Past one, a run is refused or does without a shortcut. docs/config.md states them."""

POLYNOMIAL_TERMS = 5_000
LASSO_COEFFICIENTS = 5_000  # that are non-zero, or close to becoming so
GRID_POINTS = 10_000  # per family
FOLD_ERRORS = 50_000_000  # subsets × grid points × folds
SPLIT_ENTRIES = 200_000_000  # rows × folds, unless one row or group is left out at a time
UNPACKED_BYTES = 2**30  # of a compressed file, or an exported run
EXPORTED_FILES = 10_000
LIBSVM_INDEX = 5_000_000  # the highest feature index in a file of that format
DENSE_ENTRIES = 250_000_000  # a sparse, encoded or expanded matrix that is made dense
LEVELS = 50  # indicators per categorical column
CLASSES = 1_000
SUBSETS = 2**20  # of an exhaustive search
BEST_SUBSET_FEATURES = 50  # that branch and bound chooses among
PERMUTATIONS = 99_999
SWEEP_JOBS = 10_000

KERNEL_BYTES = 2 * 2**30  # all kernel matrices held at once
CACHE_BYTES = 256 * 2**20  # per-fold work that an engine keeps between search steps

YAML_DEPTH = 32  # levels of nesting
YAML_VALUES = 50_000  # in one file, with its aliases written out
