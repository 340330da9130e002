# Leave out one data.group at a time; or set folds.
name: group
