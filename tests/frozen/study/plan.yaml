tasks:
  - {id: tune, script: loss.py, grid: {depth: [2, 3]}, rank_by: val_loss, best: lowest}
