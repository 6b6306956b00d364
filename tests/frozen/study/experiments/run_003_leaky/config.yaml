experiment:
  name: leaky
  iteration: 1
  random_state: 42
experiment_type: notebook
source: leaky.ipynb
parameters:
  random_seed: 42
  output_dir: experiments/run_003_leaky/outputs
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
