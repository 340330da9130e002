# Every key, with its default. docs/config.md explains them.
defaults:
  - _self_
  - data: sine
  - families: []  # none named: the task picks a few
  - features: all
  - cv: kfold
  - cv@outer: null
  - experiments: null
  - override hydra/hydra_logging: none
  - override hydra/job_logging: none

name: selection
seed: 0

data:
  source: null
  path: null
  target: null
  task: auto
  columns: null
  drop: null
  categorical: null
  missing: impute
  group: null
  time: null
  weight: null
  positive: null
  transform: null
  valid_path: null
  test_path: null
  rows: null
  format: null
  header: null
  header_row: null
  skip_rows: null
  na_values: null
  default_na: true
  separator: null
  decimal: null
  encoding: null
  sheet: null
  date_format: null
  transpose: false

families: {}
budget: null
blend: false
features: {name: all, max_features: null, keep: null, floating: null, k: null}
cv: {name: kfold, folds: null, repeats: null, fraction: null, stratify: null, gap: null, window: null, keep_repeats_together: false}
outer: {name: null, folds: null, repeats: null, fraction: null, stratify: null, gap: null, window: null}
test: {fraction: 0, column: null, value: null}

loss: null
rule: best
bootstrap: true
permutations: 0
bounds: {delta: 0.05, loss_cap: null}

engine: auto
n_jobs: auto
timeout: null
dask: null
tracking: {enabled: true, uri: null, artifacts: null, model: true, plots: true}
format: table
verbose: false
dry_run: false
resume: true

hydra:
  run: {dir: .selection/outputs}  # these two get a folder for each launch, which stays only if it holds something
  sweep: {dir: .selection/sweeps}
  output_subdir: null
  job: {chdir: false}
