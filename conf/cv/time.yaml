# Train on the past and score on what follows, in the order of data.time.
name: time
folds: 5
