name: holdout
fraction: 0.3
