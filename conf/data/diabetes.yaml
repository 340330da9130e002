# scikit-learn's bundled diabetes data.
source: diabetes
