"""What watching costs a PyTorch training of about a minute: `python benchmarks/torch_cost.py [convolutional] [dense]`.

It gives the CPU time of the training's own process, which other work on the machine disturbs least. The trace costs
the same for each batch, whatever the network does with it, so the small dense network is the hard case. Each pair
takes turns on one core, so that both meet the same machine: a shared core's speed varies by 20% from minute to
minute. The first pair is plain against plain, and shows the noise that is left. It needs Linux.
"""

import os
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
net = nn.Sequential({layers})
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


NETWORKS = {
    "convolutional": (
        "nn.Unflatten(1, (1, 28, 28)), nn.Conv2d(1, 8, 3), nn.ReLU(), nn.MaxPool2d(2), nn.Conv2d(8, 16, 3), nn.ReLU(), "
        "nn.MaxPool2d(2), nn.Flatten(), nn.Linear(400, 10)",
        36,
    ),
    "dense": ("nn.Linear(784, 256), nn.ReLU(), nn.Linear(256, 128), nn.ReLU(), nn.Linear(128, 10)", 120),
}
"""The layers, and the number of epochs."""
PAIRS = 3


def run(trace, network):
    layers, epochs = NETWORKS[network]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "data.csv").write_text("x,label\n" + "".join(f"{row},{row % 2}\n" for row in range(100)))
        study = Study(folder)
        study.objective(text=OBJECTIVE)
        Path(folder, ".planning/config.yaml").write_text(f"trace: {trace}\nprobes: never\n")
        return study.research(code=TRAINING.format(layers=layers, epochs=epochs)).metrics


def compare(network, trace):
    with ThreadPoolExecutor(2) as pool:
        plain, other = pool.map(run, (False, trace), (network, network))
    assert plain["accuracy"] == other["accuracy"], (plain, other)
    before, after = plain["cpu_seconds"], other["cpu_seconds"]
    against = "watched" if trace else "plain"
    print(f"{network}: plain {before:.1f} s, {against} {after:.1f} s ({after / before - 1:+.1%})", flush=True)


def main(network):
    compare(network, trace=False)
    for _ in range(PAIRS):
        compare(network, trace=True)


if __name__ == "__main__":
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    for name in sys.argv[1:] or NETWORKS:
        main(name)
