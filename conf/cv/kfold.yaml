name: kfold
folds: 10
repeats: 1
