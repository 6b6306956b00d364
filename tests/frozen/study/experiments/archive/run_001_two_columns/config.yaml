experiment:
  name: two columns
  iteration: 1
  random_state: 42
experiment_type: script
source: small.py
parameters:
  random_seed: 42
  output_dir: experiments/run_001_two_columns/outputs
  data_path: data.csv
execution:
  working_directory: .
  timeout_seconds: null
metrics:
- name: accuracy
  threshold: 0.7
  comparison: greater_than
evaluation:
  strategy: holdout
  test_size: 0.25
data:
  path: data.csv
  target: label
