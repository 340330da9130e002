# scikit-learn's bundled digits data.
source: digits
