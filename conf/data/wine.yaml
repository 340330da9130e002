# scikit-learn's bundled wine data.
source: wine
