"""What watching costs a PyTorch training: `python benchmarks/torch_cost.py [EPOCHS]`.

It gives the CPU time of the training's own process, which other work on the machine disturbs least. The network is
small, which is the hard case: the trace costs the same for each batch, whatever the network does with it.
"""

import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from grd_jupyter import Study

OBJECTIVE = """\
metrics: [{name: accuracy, threshold: 0.1, comparison: greater_than}]
evaluation: {strategy: holdout}
data: {path: data.csv, target: label}
# Hypothesis: The pixels predict the label
"""
TRAINING = """\
import time
import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset, random_split
from grd_jupyter import log_metric
torch.manual_seed(0)
torch.set_num_threads(1)
X = torch.randn(12_000, 784)
train, test = random_split(TensorDataset(X, X[:, :10].argmax(1)), [10_000, 2_000])
net = nn.Sequential(nn.Linear(784, 256), nn.ReLU(), nn.Linear(256, 128), nn.ReLU(), nn.Linear(128, 10))
optimizer = torch.optim.Adam(net.parameters())
began = time.process_time()
for _ in range({epochs}):
    for rows, labels in DataLoader(train, 64, shuffle=True):
        optimizer.zero_grad()
        nn.functional.cross_entropy(net(rows), labels).backward()
        optimizer.step()
    with torch.no_grad():
        correct = sum((net(rows).argmax(1) == labels).sum().item() for rows, labels in DataLoader(test, 256))
log_metric("accuracy", correct / len(test))
log_metric("cpu_seconds", time.process_time() - began)
"""


def run(trace, epochs):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "data.csv").write_text("x,label\n" + "".join(f"{row},{row % 2}\n" for row in range(100)))
        study = Study(folder)
        study.objective(text=OBJECTIVE)
        Path(folder, ".planning/config.yaml").write_text(f"trace: {trace}\nprobes: never\n")
        return study.research(code=TRAINING.format(epochs=epochs)).metrics


def main(epochs=110):
    with ThreadPoolExecutor(2) as pool:  # side by side, so that both meet the same machine
        metrics = dict(zip((False, True), pool.map(run, (False, True), (epochs, epochs)), strict=True))
    assert metrics[True]["accuracy"] == metrics[False]["accuracy"], metrics
    plain, watched = metrics[False]["cpu_seconds"], metrics[True]["cpu_seconds"]
    print(f"{epochs} epochs: {plain:.1f} s to {watched:.1f} s of CPU time ({watched / plain - 1:+.0%})")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
