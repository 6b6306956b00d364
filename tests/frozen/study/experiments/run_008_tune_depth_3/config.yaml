experiment:
  name: tune depth=3
  iteration: null
  random_state: 42
experiment_type: script
source: loss.py
parameters:
  random_seed: 42
  output_dir: experiments/run_008_tune_depth_3/outputs
  data_path: data.csv
  depth: 3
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
