experiment:
  name: tune depth=2
  iteration: null
  random_state: 42
experiment_type: script
source: loss.py
parameters:
  random_seed: 42
  output_dir: experiments/run_007_tune_depth_2/outputs
  data_path: data.csv
  depth: 2
execution:
  working_directory: .
  timeout_seconds: 600.0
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
