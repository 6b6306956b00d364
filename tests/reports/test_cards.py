"""The card, its plain-text twin and the Markdown files."""

import json
import re
from html.parser import HTMLParser
from urllib.parse import unquote
from xml.etree import ElementTree

import nbformat
import pytest
from helpers import OBJECTIVE, SOUND, logs, write_notebook
from nbconvert import HTMLExporter
from nbconvert.filters import markdown2html

from grd_jupyter.reports import captions
from grd_jupyter.reports.render import markdown_text, number
from grd_jupyter.study.files import write_record
from grd_jupyter.study.records import Critique, Finding, Recipe

HOSTILE = "<script>alert(1)</script> <img src=x onerror=alert(1)> [a](b) | $1 `x` $2 {{ 7 * 7 }} &amp;"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self._pieces = set(), [], []
        self.feed(re.sub(r"<style>.*?</style>", "", html, flags=re.DOTALL))
        self.text = " ".join("".join(self._pieces).split())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [unquote(value) for name, value in attributes if name == "href"]

    def handle_data(self, data):
        self._pieces.append(data)


def forms(result):
    return Page(result._repr_html_()).text, repr(result)


def test_both_forms_give_the_verdict_the_metric_the_threshold_the_baseline_and_the_next_step(study, monkeypatch):
    study.objective(
        text=OBJECTIVE + "## Baselines\n| Name | Type | Expected |\n|-|-|-|\n| paper | literature | 0.8 |\n"
    )
    result = study.research(code=logs(0.9))
    for text in forms(result):
        for part in ("PROCEED", "LOW confidence", "0.900", "≥ 0.7", "paper", "0.800", "decide approve --run 1"):
            assert part in text
    monkeypatch.chdir(study.root / ".planning")
    page = Page(result._repr_html_())
    assert "✓ met" in page.text and "0.100 ahead" in page.text
    assert len(page.links) == 5 and all((study.root / ".planning" / link).is_file() for link in page.links)


def test_a_failure_shows_its_line_and_what_was_not_checked(study):
    result = study.research(code=logs(0.9) + "total = 1 / 0")
    for text in forms(result):
        for part in (
            "REVISE_METHOD",
            'cell 1 ("from grd_jupyter import log_metric"), line 3',
            "total = 1 / 0",
            "Not checked",
            "the run did not finish",
        ):
            assert part in text
        assert "✓" not in text and "override" not in text


def test_a_miss_is_told_in_words_and_not_by_colour_alone(study):
    html, plain = forms(study.research(code=logs(0.5)))
    assert "✗ REVISE_METHOD" in html and "✗ missed" in html and "misses ≥ 0.7" in plain


def test_a_near_miss_is_not_rounded_up_to_its_threshold(study):
    html, plain = forms(study.research(code=logs(0.69996)))
    assert "accuracy 0.69996" in html and "accuracy = 0.69996" in plain


def test_three_findings_are_up_front_and_the_rest_folded(study):
    result = study.research(code=logs(0.5))
    findings = tuple(Finding(code=f"code_{n}", severity="blocker", message="m", fix="f") for n in range(5))
    critique = study._workspace.store.critique(result.run).model_copy(update={"findings": findings})
    write_record(study.root / result.path / "critique.json", critique)
    front, _, folded = study.decide()._repr_html_().partition("<details>")
    assert re.findall(r"code_\d", front) == ["code_0", "code_1", "code_2"]
    assert re.findall(r"code_\d", folded) == ["code_3", "code_4"]


def test_users_text_stays_text_everywhere(study):
    text = OBJECTIVE.replace("The measurements predict the label", HOSTILE)
    objective = study.objective(text=text.replace("label}", f"{json.dumps(HOSTILE)}}}"))
    code = f"import grd_jupyter\ngrd_jupyter.log_metric({HOSTILE!r}, 1)\nraise ValueError(x)  # {HOSTILE}"
    run = study.research(HOSTILE, code=code, parameters={"x": HOSTILE})
    decided = study.decide("revise", why=HOSTILE)
    documents = [*(study.root / run.path).glob("*.md"), study.root / ".planning/STATE.md"]
    assert len(documents) == 4
    cards = [result._repr_html_() for result in (objective, run, decided, study.status())]
    for html in cards + [markdown2html(path.read_text()) for path in documents]:
        page = Page(html)
        assert not page.tags & {"script", "img"} and "b" not in page.links
        assert "<script>alert(1)</script>" in page.text and "{{ 7 * 7 }} &amp;" in page.text


def test_the_card_is_static_and_survives_export(study):
    html = study.research(code=logs(0.9))._repr_html_()
    assert not Page(html).tags & {"script", "link", "iframe", "img"} and "url(" not in html
    cell = nbformat.v4.new_code_cell(outputs=[nbformat.v4.new_output("display_data", {"text/html": html})])
    exported, _ = HTMLExporter(template_name="basic").from_notebook_node(nbformat.v4.new_notebook(cells=[cell]))
    assert Page(html).text in Page(exported).text


@pytest.mark.parametrize("text", ["# a", "- a", "1. a", "*a* _b_ ~~c~~", "a|b", r"a\*", "roc_auc", "![a](b)"])
def test_markdown_text_renders_as_itself(text):
    assert Page(markdown2html(markdown_text(text))).text == text


@pytest.mark.parametrize(
    ("value", "shown"), [(None, "–"), (0.8341, "0.834"), (0.00012, "0.00012"), (54.321, "54.32"), (12345.6, "12,346")]
)
def test_numbers_are_short(value, shown):
    assert number(value) == shown


def readme(study, result):
    return Page(markdown2html((study.root / result.path / "README.md").read_text(encoding="utf-8"))).text


def archive_summary(study):
    return Page(markdown2html((study.root / "experiments/archive/ARCHIVE_SUMMARY.md").read_text(encoding="utf-8")))


def test_a_long_run_shows_its_estimate_and_then_what_it_took(study):
    size = "model_parameters = 1e12\nsamples = 1e6"
    study.research(code=logs(0.6))
    waiting = study.research(notebook=write_notebook(study.root / "big.ipynb", logs(0.9), parameters=size))
    for text in (*forms(waiting), readme(study, waiting)):
        assert re.search(r"would take about [\d.]+ h \(\w+ confidence, from the declared model size", text)
        assert "decide approve --run 2" in text and "machine," not in text and "--collect" not in text
    assert all("Path: run 1, 0.600" in text for text in forms(waiting))
    done = study.decide("approve")
    assert all("Decided: approve the start" in text for text in forms(done))
    for text in (*forms(done), readme(study, done)):
        assert re.search(r"It took [\d.]+ s; the estimate was about [\d.]+ h", text)


def test_only_a_committed_checkpoint_is_offered(study):
    saves = "from grd_jupyter import checkpoint\nwith checkpoint('a') as path:\n    path.write_text('1')\n"
    assert all("resumes from" not in text for text in forms(study.research(code=saves + "    1 / 0")))
    result = study.research(code=saves + "1 / 0")
    assert all("--continue resumes from" in text.replace("`", "") for text in (*forms(result), readme(study, result)))


def test_code_that_was_written_for_the_user_is_linked(study):
    run = study._workspace.store.run(study.research(code=logs(0.5)).run)
    study._workspace.store.save_run(run.model_copy(update={"recipe": Recipe(model="linear")}))
    assert Page(study.decide()._repr_html_()).links[0].endswith("code/input.ipynb")
    assert all("research --write PATH" in text for text in forms(study.decide()))


def test_an_escalation_shows_its_evidence_and_the_archive_keeps_it(study):
    (study.root / ".planning/config.yaml").write_text("probes: never\niteration_limit: 3\n")
    study.objective(text=OBJECTIVE.replace("The measurements predict the label", HOSTILE))
    _, second, last = (study.research(code=code) for code in (logs(0.6), logs(0.95) + "1 / 0", logs(0.5)))
    assert all("Path: run 1, 0.600 (below_threshold)" in text for text in forms(second))
    seconds = [entry.seconds for entry in study._workspace.store.state().runs.values()]
    cost = f"5 more iterations would run for about {5 * (seconds[0] + seconds[2]) / 2:.1f} s"
    for text in (*forms(last), readme(study, last)):
        assert cost in text and "best believable accuracy is 0.600, in run_001" in text and "execution_failed" in text
    assert "≥ 0.7" in "".join(ElementTree.parse(study.root / last.path / "metrics/trend.svg").getroot().itertext())
    assert "svg" in Page(last._repr_html_()).tags

    archived = study.decide("archive", why=HOSTILE)
    assert "run_001" in readme(study, archived) and "more iterations" not in repr(archived)
    page = archive_summary(study)
    for part in ("abandoned", "Iterations: 3", "3 REVISE_METHOD", "0.600 (asked: ≥ 0.7)", "below_threshold in 2 runs"):
        assert part in page.text
    assert page.text.count(HOSTILE) == 2 and not page.tags & {"script", "img"}
    files = [study.root / "experiments/archive" / link for link in page.links if not link.startswith("#")]
    assert len(files) == 3 and all(file.is_file() for file in files)


def test_a_refuted_hypothesis_reads_as_finished_work(study):
    criterion = "falsification: [{metric: accuracy, comparison: less_than, threshold: 0.95}]\ndata:"
    study.objective(text=OBJECTIVE.replace("0.7", "0.99").replace("data:", criterion))
    result = study.research(code=SOUND)
    for text in forms(result):
        assert "REFUTED" in text and "finished result" in text and "decide archive --run 1 --why" in text
        assert "REVISE_METHOD" not in text
    study.decide("archive", why="it does not hold")
    assert "Outcome: refuted" in archive_summary(study).text


@pytest.mark.parametrize(("skill", "is_said"), [(0.0, True), (None, False)])
def test_no_column_is_called_useless_unless_each_was_measured(skill, is_said):
    critique = Critique(verdict="PROCEED", confidence="HIGH", summary="", columns={"age": 0.0, "notes": skill})
    ((_, text),) = captions.columns(critique, None)
    assert ("None of them predicts the target alone" in text) == is_said
