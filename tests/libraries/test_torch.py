"""Training loops as people write them, audited in real runs."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from helpers import write_data

from grd_jupyter import Study
from grd_jupyter.execution.imports import preload

START = """\
import copy
import pandas as pd
import torch
from torch import nn
from torch.utils.data import DataLoader, Subset, TensorDataset, random_split
from grd_jupyter import log_metric
torch.manual_seed(0)
table = pd.read_csv("data.csv")
X, y = torch.tensor(table.drop(columns="label").to_numpy("float32")), torch.tensor(table.label.to_numpy())
data = TensorDataset(X, y)
train, valid, test = (DataLoader(part, 50, shuffle=True) for part in random_split(data, [300, 150, 150]))
net = nn.Sequential(nn.Linear(5, 64), nn.ReLU(), nn.Dropout(0.1), nn.Linear(64, 2))

def epoch(loader):
    net.train()
    for rows, labels in loader:
        net.zero_grad()
        nn.CrossEntropyLoss()(net(rows), labels).backward()
        for weight in net.parameters():
            weight.data -= 0.5 * weight.grad

@torch.no_grad()
def evaluate(loader):
    net.eval()
    correct = loss = 0
    for rows, labels in loader:
        output = net(rows)
        loss += nn.functional.cross_entropy(output, labels).item()
        correct += (output.argmax(1) == labels).sum().item()
    return correct / len(loader.dataset), loss / len(loader)

"""
BEST_EPOCH = """\
best = 9
for _ in range(15):
    epoch(train)
    loss = evaluate({})[1]
    if loss < best:
        best, kept = loss, copy.deepcopy(net.state_dict())
net.load_state_dict(kept)
print(evaluate(test)[0])
"""
FOLDS = """\
from sklearn.model_selection import KFold
untrained, scores = copy.deepcopy(net.state_dict()), []
for fit, held in KFold(3, shuffle=True, random_state=0).split(X):
    {}
    for _ in range(3):
        epoch(DataLoader(Subset(data, fit), 50, shuffle=True))
        accuracy = evaluate(DataLoader(Subset(data, held), 50))[0]
    scores.append(accuracy)
log_metric("accuracy", sum(scores) / 3)
"""
ONLY_SHOWN = """\
for _ in range(8):
    epoch(train)
    print(f"{evaluate(test)[0]:.4f}")
print(f"final {evaluate(test)[0]:.4f}")
"""
PLATEAU = """\
scheduler = torch.optim.lr_scheduler.ReduceLROnPlateau(torch.optim.SGD(net.parameters(), 0.1))
for _ in range(4):
    epoch(train)
    scheduler.step(evaluate(test)[1])
print(evaluate(test)[0])
"""
IMAGES = """\
from sklearn.datasets import load_digits
pixels, digits = load_digits(return_X_y=True)

class Digits(torch.utils.data.Dataset):
    def __init__(self, images, labels):
        self.images, self.labels = images, labels
    def __len__(self):
        return len(self.labels)
    def __getitem__(self, at):
        return torch.tensor(self.images[at] / 16).float().view(1, 8, 8), self.labels[at]

net = nn.Sequential(nn.Conv2d(1, 4, 3), nn.ReLU(), nn.Flatten(), nn.Linear(144, 10))
for _ in range(2):
    epoch(DataLoader(Digits(pixels[:{}], digits[:{}]), 50, shuffle=True, num_workers=1))
print(evaluate(DataLoader(Digits(pixels[1400:], digits[1400:]), 50))[0])
"""


@pytest.fixture
def audit(needs, tmp_path):
    needs("torch")
    write_data(tmp_path / "data.csv")

    def run(code, probes="never"):
        (tmp_path / "analysis.py").write_text(START + code)
        return Study(tmp_path).critic(str(tmp_path / "analysis.py"), probes=probes)

    return run


def blockers(result):
    return {finding["code"] for finding in result.to_json()["findings"] if finding["severity"] == "blocker"}


def test_an_epoch_chosen_on_validation_rows_is_sound_and_watching_changes_no_number(audit, tmp_path):
    result = audit(BEST_EPOCH.format("valid") + 'log_metric("accuracy", evaluate(test)[0])\n', probes="auto")
    assert (result.verdict, result.confidence) == ("PROCEED", "HIGH"), result
    code = START + BEST_EPOCH.format("valid")
    exact = "sum(float(weight.detach().double().sum()) for weight in net.parameters()) + float(torch.rand(1))"
    plain = subprocess.run([sys.executable, "-c", f"{code}print({exact})"], cwd=tmp_path, capture_output=True)
    watched = audit(f"{BEST_EPOCH.format('valid')}assert {exact} == {float(plain.stdout.split()[-1])}")
    assert (watched.verdict, watched.confidence) == ("PROCEED", "MEDIUM"), watched


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        pytest.param(BEST_EPOCH.format("test"), "selection_on_test", id="best epoch"),
        pytest.param(PLATEAU, "selection_on_test", id="scheduler"),
        pytest.param(FOLDS.format("pass"), "train_test_overlap", id="carried weights"),
        pytest.param(IMAGES.format(1600, 1600), "train_test_overlap", id="images"),
    ],
)
def test_a_mistake_is_blocked(audit, code, expected):
    result = audit(code)
    assert expected in blockers(result), result


@pytest.mark.parametrize(
    "code",
    [
        pytest.param(FOLDS.format("net.load_state_dict(untrained)"), id="untrained weights"),
        pytest.param(FOLDS.format("net[0].reset_parameters(); net[3].reset_parameters()"), id="reset"),
        pytest.param(ONLY_SHOWN, id="only shown"),
        pytest.param(IMAGES.format(1400, 1400), id="images"),
    ],
)
def test_a_sound_lookalike_passes(audit, code):
    result = audit(code)
    assert result.verdict == "PROCEED", result
    assert "train_test_overlap" in result.to_json()["passed"], result


def test_an_accuracy_that_is_collected_during_the_last_epoch_is_one_of_training_rows(audit):
    code = """\
from sklearn.metrics import accuracy_score
for _ in range(4):
    said, truth = [], []
    for rows, labels in train:
        output = net(rows)
        nn.functional.cross_entropy(output, labels).backward()
        said, truth = said + output.argmax(1).tolist(), truth + labels.tolist()
log_metric("accuracy", accuracy_score(truth, said))
"""
    (finding,) = [each for each in audit(code).findings if each["severity"] == "blocker"]
    assert finding["code"] == "train_test_overlap" and finding["message"].startswith("300 of 300")


def test_test_rows_that_join_the_training_only_in_a_late_epoch_are_noticed(audit):
    code = """\
order = list(range(400))
loader = DataLoader(data, 50, sampler=order)
for number in range(4):
    if number == 3:
        order += range(400, 500)
    epoch(loader)
print(evaluate(DataLoader(Subset(data, range(400, 600)), 50))[0])
"""
    (finding,) = [each for each in audit(code).findings if each["severity"] == "blocker"]
    assert finding["code"] == "train_test_overlap" and finding["message"].startswith("100 of 200")


def test_an_overlap_is_corrected_by_training_without_the_scored_rows(audit):
    code = """\
y[:] = y[torch.randperm(600)]
data = TensorDataset(torch.cat([X, torch.randn(600, 200)], 1), y)
net = nn.Sequential(nn.Linear(205, 64), nn.ReLU(), nn.Linear(64, 2))
for _ in range(10):
    epoch(DataLoader(data, 50))
log_metric("accuracy", evaluate(DataLoader(Subset(data, range(400, 600)), 50))[0])
"""
    (finding,) = [each for each in audit(code, probes="auto").findings if each["code"] == "train_test_overlap"]
    assert finding["reported"]["accuracy"] > 0.95 > 0.7 > finding["corrected"]["accuracy"]


def test_stopping_early_without_a_checkpoint_is_a_choice_too(audit):
    code = """\
best, stale = 9, 0
while stale < 2:
    epoch(train)
    accuracy, loss = evaluate(test)
    best, stale = min(best, loss), 0 if loss < best else stale + 1
log_metric("accuracy", accuracy)
"""
    assert "selection_on_test" in blockers(audit(code, probes="auto"))


def test_texts_that_are_padded_batch_by_batch_are_followed(audit):
    code = """\
def pad(items):
    return nn.utils.rnn.pad_sequence([words for words, _ in items], True), torch.stack([label for _, label in items])
texts = [(torch.randint(1, 99, (5 + at % 40,)), label) for at, label in enumerate(y)]
net = nn.Sequential(nn.EmbeddingBag(99, 8, padding_idx=0), nn.Linear(8, 2))
epoch(DataLoader(texts, 16, shuffle=True, collate_fn=pad))
print(evaluate(DataLoader(texts[400:], 7, collate_fn=pad))[0])
"""
    assert "train_test_overlap" in blockers(audit(code))


def test_a_network_whose_forward_is_called_by_name_is_followed(audit):
    code = """\
nn.functional.cross_entropy(net.forward(X), y).backward()
print((net.forward(X[400:]).argmax(1) == y[400:]).float().mean())
"""
    assert "train_test_overlap" in blockers(audit(code))


def test_a_network_whose_parts_are_called_one_by_one_is_not_vouched_for(audit):
    code = """\
nn.functional.cross_entropy(net[3](net[0](X)), y).backward()
print((net[3](net[0](X)).argmax(1) == y).float().mean())
"""
    result = audit(code)
    assert (result.verdict, result.confidence) == ("PROCEED", "LOW"), result


def test_neither_library_is_loaded_before_a_fork(tmp_path):
    assert preload("import numpy, torch, keras, tensorflow", tmp_path).modules == ("numpy",)


def test_people_on_both_sides_block_a_network_that_cannot_be_trained_again(audit, tmp_path):
    rng, people = np.random.default_rng(0), np.arange(600) % 40
    table = pd.DataFrame(rng.normal(size=(40, 5))[people] + rng.normal(scale=0.1, size=(600, 5))).add_prefix("x")
    table.assign(label=people % 2, person=[f"P{each}" for each in people]).to_csv(tmp_path / "data.csv", index=False)
    code = START.replace('columns="label"', 'columns=["label", "person"]') + "epoch(train)\nprint(evaluate(test)[0])\n"
    (tmp_path / "people.py").write_text(code)
    assert blockers(Study(tmp_path).critic("people.py")) == {"group_leak"}


@pytest.mark.parametrize(
    ("parts", "score"),
    [
        ("train, valid, test", "evaluate(part)[0]"),
        (
            "[each.dataset.indices for each in (train, valid, test)]",
            "(net(X[part]).argmax(1) == y[part]).float().mean()",
        ),
    ],
    ids=["loaders", "tensors"],
)
def test_one_line_that_scores_each_set_in_turn_gives_no_score_on_all_rows(audit, parts, score):
    code = f"""\
epoch(train)
net.eval()
with torch.no_grad():
    scores = [float({score}) for part in ({parts})]
print(scores, round((2 * scores[0] + scores[1] + scores[2]) / 4, 4))
"""
    result = audit(code)
    assert result.verdict == "PROCEED" and "train_test_overlap" in result.to_json()["passed"], result


def test_the_best_epoch_on_the_test_rows_is_one_blocker(audit):
    result = audit(
        BEST_EPOCH.format("test").replace("    if loss", "    print(evaluate(test)[0])\n    if loss"), "auto"
    )
    assert [each["code"] for each in result.findings if each["severity"] == "blocker"] == ["selection_on_test"]


WINDOWS = """\
series = torch.tensor((table.level.to_numpy("float32") - 3) / 7)
class Windows(torch.utils.data.Dataset):
    def __init__(self, values):
        self.values = values
    def __len__(self):
        return len(self.values) - 12
    def __getitem__(self, at):
        return self.values[at : at + 12], self.values[at + 12 : at + 13]
train, test = {}
net = nn.Linear(12, 1)
optimiser = torch.optim.Adam(net.parameters(), 0.02)
for _ in range(5):
    for rows, labels in DataLoader(train, 32, shuffle=True):
        optimiser.zero_grad()
        nn.functional.mse_loss(net(rows), labels).backward()
        optimiser.step()
from sklearn.metrics import mean_absolute_error
rows, labels = next(iter(DataLoader(test, len(test))))
with torch.no_grad():
    print(mean_absolute_error(labels, net(rows)))
"""


@pytest.mark.parametrize(
    ("sides", "expected"),
    [
        ("random_split(Windows(series), [0.8, 0.2])", {"temporal_leak"}),
        ("Windows(series[:480]), Windows(series[480:])", set()),
    ],
)
def test_windows_that_a_dataset_cuts_are_found_in_their_series(audit, tmp_path, sides, expected):
    table = pd.read_csv(tmp_path / "data.csv")
    table.assign(level=table.x0.cumsum()).to_csv(tmp_path / "data.csv", index=False)
    assert blockers(audit(WINDOWS.format(sides))) == expected
