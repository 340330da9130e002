# scikit-learn's bundled iris data.
source: iris
