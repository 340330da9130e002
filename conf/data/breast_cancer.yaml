# scikit-learn's bundled breast cancer data.
source: breast_cancer
