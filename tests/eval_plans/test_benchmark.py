import json
import math
import random

import pytest
from claude_server import failure
from helpers import grd, write_notebook

from grd_jupyter import GrdError
from grd_jupyter.eval_plans.benchmark.records import EntryScores, Rubric, Semantic, Trainability, classify
from grd_jupyter.eval_plans.benchmark.scoring import scored
from grd_jupyter.eval_plans.benchmark.trial import converged

LOG = "from grd_jupyter import log_metric\n"
TRAINS = LOG + "for step in range(20):\n    log_metric('loss', 0.5**step)\n"
SCORES = {"novelty_capture": 0.9, "api_surface_match": 0.6, "algorithmic_fidelity": 0.75}  # mean 0.75
LINES = "".join(f"{name}: {value}\n" for name, value in SCORES.items())


def write(study, name, content):
    path = study.root / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content, indent="\t"), encoding="utf-8")
    return path


def stored(study, name, content):
    return write(study, f".planning/benchmark/{name}.json", content)


def add(study, name, code=TRAINS, **more):
    return study.benchmark("add", name, script=write(study, f"{name}.py", code), **more)


def checks(result):
    return tuple(result["trainability"][key] for key in ("build_success", "runtime_stable", "convergence_detected"))


def ids(listed):
    return [entry["id"] for entry in listed.entries]


@pytest.mark.parametrize(
    ("seen", "category", "composite", "bounds"),
    [
        ((True, True, True), "directly-integrable", 0.85, None),  # 0.45 + 0.4
        ((True, True, False), "novelty-coverage", 0.657, None),  # (0.45 + 0.28) * 0.9
        ((True, False, False), "requires-external-models", 0.5185, None),  # (0.45 + 0.16) * 0.85
        ((False, False, False), "out-of-scope", 0.225, None),  # 0.45 * 0.5
        ((True, True, None), "directly-integrable", None, (0.73, 0.85)),
    ],
)
def test_the_composite_is_the_one_worked_out_by_hand(seen, category, composite, bounds):
    trainability = Trainability(build_success=seen[0], runtime_stable=seen[1], convergence_detected=seen[2])
    result = EntryScores(entry_id="a", semantic=Semantic(**SCORES), trainability=trainability)
    found = scored(result, category, Rubric())
    assert (found.composite_score, found.composite_range) == (composite, bounds)
    assert scored(result, category, Rubric(category_adjustments={category: 9})).composite_score == 1
    partial = result.model_copy(update={"semantic": Semantic(novelty_capture=1)})
    assert scored(partial, category, Rubric()).composite_score is None


def test_the_strictest_category_wins_and_only_whole_tags_count():
    assert classify(["novel-loss", "pretrained", "closed-source"]) == "out-of-scope"
    assert classify(["novel-loss", "Fine-Tuned"]) == "requires-external-models"
    assert classify(["attention", "novel-architecture"]) == "novelty-coverage"
    assert classify(["not-pretrained"]) == classify([]) == "directly-integrable"


def test_convergence_is_a_fall_that_levels_off():
    rng = random.Random(0)
    assert converged([0.2 + math.exp(-step / 8) + rng.gauss(0, 0.01) for step in range(100)])
    assert converged([-100 + 50 * 0.5**step for step in range(20)])
    for losses in ([1.0] * 9, [0.0] * 9, range(9), range(9, 0, -1), [1, 0.1, 0.1, *[0.7] * 9], [9, *[0, 4] * 9]):
        assert converged(list(losses)) is False
    assert converged([1, *[1e308] * 20]) is False
    assert not any(converged([rng.random() for _ in range(50)]) for _ in range(200))


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        (TRAINS + "print('SyntaxError: 3 errors, not converged, NaN')", (True, True, True)),
        ("print('0 errors, converged')", (True, True, None)),
        (LOG + "log_metric('loss', [1, 2, 4, 8, 16])", (True, True, False)),
        (LOG + "log_metric('loss', float('nan'))\n" + TRAINS, (True, False, False)),
        ("raise ValueError('ImportError: no')", (True, False, False)),
        ("import a_module_that_is_absent", (False, False, False)),
        ("def (", (False, False, False)),
    ],
)
def test_trainability_comes_from_what_the_run_did(study, code, expected):
    add(study, "a", code)
    ran = study.benchmark("run")
    assert checks(ran.results[0]) == expected
    assert ran.results[0]["composite_score"] is None
    assert ran.exit_status == (False in expected)


def test_a_time_limit_leaves_the_rest_unknown(study):
    add(study, "a", "import time\ntime.sleep(600)")
    (result,) = study.benchmark("run", timeout=0.3).results
    assert checks(result) == (True, None, None)
    assert "time limit" in result["trainability"]["error_log"]


def test_notebooks_run_apart_from_the_study_and_its_files(study):
    data = (study.root / "data.csv").read_bytes()
    good = write_notebook(study.root / "a.ipynb", "open('data.csv', 'w').close()", TRAINS.replace("'loss'", "'nll'"))
    study.benchmark("add", "a", notebook=good, loss="nll", tags=["novel-loss"])
    study.benchmark("add", "b", notebook=write_notebook(study.root / "b.ipynb", "x = 1", "def ("))
    first, second = study.benchmark("run", semantic=write(study, "s.json", {"a": SCORES})).results
    assert (first["composite_score"], checks(second)) == (0.765, (False, False, False))
    assert (study.root / first["log"]).exists()
    assert (study.root / "data.csv").read_bytes() == data
    assert not study._workspace.store.state().runs


def test_run_all_loses_nothing(study):
    assert add(study, "a", title="One", tags="pretrained").outcome == "added"
    path = study.root / ".planning/benchmark/corpus/a.json"
    before = path.read_bytes()
    assert add(study, "a", title="One", tags="pretrained").outcome == "unchanged"
    entry = study.benchmark("add", "a", tags=["novel-loss"]).entry
    assert (entry["title"], entry["script"], entry["category"]) == ("One", "a.py", "novelty-coverage")
    assert entry["added_at"] == json.loads(before)["added_at"]
    assert [kept.read_bytes() for kept in path.parents[1].glob("history/corpus/*")] == [before]
    first = study.benchmark("run", semantic=write(study, "s.txt", LINES)).results
    study.benchmark("run")
    assert [json.loads(kept.read_bytes()) for kept in path.parents[1].glob("history/results/*")] == first
    write(study, "a.py", "x = 1")
    study.benchmark("add", "a", category="out-of-scope")
    report = repr(study.benchmark("report"))
    assert "code has changed" in report
    assert "scored as novelty-coverage" in report


def test_files_from_elsewhere_load_and_filter(study):
    stored(study, "corpus/old", {"id": "old", "tags": ["Pretrained", "x"], "added_at": "2020-01-01", "mine": 1})
    stored(study, "corpus/mid", {"id": "mid", "tags": ["x"], "added_at": "2024-05-01T12:00:00+09:00"})
    stored(study, "corpus/new", {"id": "new", "category": "out-of-scope", "added_at": "2024-05-01T10:00:00.000Z"})
    stored(study, "corpus/bare", {"id": "bare"})
    seen = {"build_success": True, "runtime_stable": True, "convergence_detected": False, "execution_time_ms": 0}
    result = {"entry_id": "old", "semantic": SCORES, "trainability": seen, "composite_score": 0.62}
    stored(study, "results/old-result", result)
    assert ids(study.benchmark("list")) == ["new", "mid", "old", "bare"]
    assert ids(study.benchmark("list", tags=["x"], recent=1)) == ["mid"]
    assert ids(study.benchmark("list", tags=["x", "pretrained"])) == ["old"]
    assert ids(study.benchmark("list", category="requires-external-models")) == ["old"]
    report = study.benchmark("report", tags=["x"])
    assert (report.summary, report.not_run) == ({"results": 1, "scored": 1, "mean": 0.62}, ["mid"])
    assert "0.620" in report._repr_html_()
    assert [checks(each) for each in study.benchmark("run", recent=1).results] == [(None, None, None)]
    assert study.benchmark("add", "old", title="Old").entry["mine"] == 1


@pytest.mark.parametrize(
    "content",
    [
        *("", "{", "[]", "[" * 9999, '{"id": "bad", "title": "\\ud800"}'),
        *({"id": "../../x"}, {"id": "bad", "tags": 3}, {"id": "bad", "category": "x"}, {"id": "bad", "format": 99}),
    ],
    ids=range(9),
)
def test_a_damaged_file_costs_only_its_entry(study, content):
    study.benchmark("add", "good")
    stored(study, "corpus/bad", content)
    assert ids(study.benchmark("list")) == ["good"]
    for action in ("list", "run", "report"):
        result = study.benchmark(action)
        assert len(result.problems) == 1
        assert "corpus/bad.json" in repr(result)
    stored(study, "results/good-result", content)
    assert len(study.benchmark("report").problems) == 2


def test_lost_code_and_newer_files_cost_only_their_entries(study):
    add(study, "gone")
    (study.root / "gone.py").unlink()
    for name in ("later", "fine"):
        study.benchmark("add", name)
    later = stored(study, "results/later-result", {"format": 99})
    ran = study.benchmark("run")
    assert ([each["entry_id"] for each in ran.results], ran.not_run) == (["fine"], ["later", "gone"])
    assert json.loads(later.read_bytes()) == {"format": 99}


@pytest.mark.parametrize("name", ["../x", "a/b", "a\\b", "..", "", "a\n", "C:x", "x" * 101])
def test_an_id_is_never_a_path(study, name):
    for action in ("add", "run"):
        with pytest.raises(GrdError, match="cannot be an entry's id"):
            study.benchmark(action, name)
    assert not (study.root / ".planning/benchmark").exists()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("s.txt", "notes: close: but #2 is\nmissing\n" + LINES),
        ("s.yaml", LINES + 'notes: "close: but #2 is\\nmissing"'),
        ("s.json", {"a": SCORES | {"notes": "close: but #2 is\nmissing"}}),
    ],
)
def test_semantic_scores_in_each_form(study, name, content):
    study.benchmark("add", "a")
    (result,) = study.benchmark("run", semantic=write(study, name, content)).results
    assert result["semantic"] == SCORES | {"notes": "close: but #2 is\nmissing"}
    assert result["composite_range"] == [0.45, 0.85]


@pytest.mark.parametrize(
    ("option", "content", "message"),
    [
        ("semantic", LINES, "2 entries are selected"),
        ("semantic", "a:\n  notes: x\n  novelty_capture: 85", "line 3: novelty_capture is '85'"),
        ("semantic", "novelty_captur: 1", "Did you mean novelty_capture"),
        ("semantic", "novelty_capture: yes", "a number is needed"),
        ("semantic", "novelty_capture: .nan", "novelty_capture is"),
        ("semantic", "c: {novelty_capture: 1}", "no entry 'c'"),
        ("semantic", "", "holds no scores"),
        ("rubric", "semantic_weight: 0.9", "do not add up to 1"),
        ("rubric", "category_adjustments: {out-of-scop: 1}", "Did you mean out-of-scope"),
        ("rubric", "weights: 1", "unknown key"),
        ("rubric", "", "key: value"),
    ],
)
def test_a_mistaken_file_is_refused_before_anything_runs(study, option, content, message):
    add(study, "a")
    add(study, "b")
    with pytest.raises(GrdError, match=message):
        study.benchmark("run", **{option: write(study, "given.yaml", content)})
    assert [path.name for path in (study.root / ".planning/benchmark").iterdir()] == ["corpus"]


def test_a_custom_rubric_decides_the_score(study):
    add(study, "a", tags=["closed-source"])
    text = "semantic_weight: 0.2\ntrainability_weight: 0.8\ncategory_adjustments: {out-of-scope: 0.4}\nversion: 2"
    ran = study.benchmark("run", semantic=write(study, "s.txt", LINES), rubric=write(study, "r.yaml", text))
    assert (ran.results[0]["composite_score"], ran.results[0]["rubric_version"]) == (0.38, "2")  # (0.15 + 0.8) * 0.4
    other = write(study, "r.json", {"semantic_weight": 1, "trainability_weight": 0})
    assert study.benchmark("report", rubric=other).summary["mean"] == 0.375
    assert study.benchmark("report").results == ran.results


def test_claudes_scores_are_marked_as_opinion(study, claude):
    add(study, "a", title="Halving")
    assert "Halving" in repr(study.benchmark("run", dry_run=True))
    assert not (study.root / ".planning/benchmark/runs").exists()
    assert study.benchmark("run").results[0]["semantic"] is None
    assert not claude.requests
    claude.will(SCORES | {"notes": "<b>close</b>"}, SCORES | {"novelty_capture": 7, "notes": ""}, failure(400))
    ran = study.benchmark("run", claude=True)
    assert (ran.results[0]["composite_score"], ran.results[0]["opinion"]) == (0.85, True)
    assert "0.5**step" in claude.sent
    assert "Claude's opinion" in repr(ran)
    assert "Claude's opinion" in ran._repr_html_()
    assert "<b>close" not in ran._repr_html_()
    for _ in range(2):
        (result,) = study.benchmark("run", claude=True).results
        assert (result["composite_score"], checks(result)) == (None, (True, True, True))
        assert "Claude gave no scores" in result["notes"][0]


def test_the_program(study):
    write(study, "a.py", TRAINS)
    write(study, "s.txt", LINES)
    assert "ADDED" in grd(study.root, "benchmark", "add", "a", "--script", "a.py", "--tag", "x,pretrained").stdout
    done = grd(study.root, "benchmark", "run", "a", "--semantic", "s.txt", "--json")
    assert (done.returncode, json.loads(done.stdout)["summary"]["mean"]) == (0, 0.7225)
    refused = grd(study.root, "benchmark", "list", "--rubric", "r.yaml")
    assert (refused.returncode, refused.stderr.count("is for benchmark run and report")) == (2, 1)
