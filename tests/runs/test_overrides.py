"""An override answers one question, and holds on another checkout."""

import hashlib
import json

import pytest
from claude_server import message
from helpers import SOUND, TWO_MISTAKES, codes, grd, logs, write_suspect_data

from grd_jupyter.critic.overrides import named_blockers, open_questions, override_of
from grd_jupyter.errors import GrdError
from grd_jupyter.study import data_refs
from grd_jupyter.study.records import Finding

BOTH = ["target_leak", "train_test_overlap"]


@pytest.fixture
def audited(study):
    write_suspect_data(study.root / "data.csv")
    (study.root / "analysis.py").write_text(TWO_MISTAKES)
    assert codes(study.critic("analysis.py")) == BOTH
    return study


def decisions(study):
    return [(decision.findings, decision.why) for decision in study._workspace.store.state().decisions]


def test_one_finding_is_lifted_and_the_other_stays_also_on_the_next_audit(audited):
    words = "decide", "override", "--finding", "target_leak", "--why", "known at signup", "--json"
    answered = json.loads(grd(audited.root, *words).stdout)
    assert (answered["verdict"], answered["gate"]) == ("REVISE_METHOD", "revision")
    assert codes(audited.decide("override", findings=["target_leak"], why="a double click")) == ["train_test_overlap"]
    assert "**Findings:** target" in (audited.root / answered["path"] / "HUMAN_DECISION.md").read_text()

    again = audited.critic("analysis.py")
    assert (again.verdict, codes(again)) == ("REVISE_METHOD", ["train_test_overlap"])
    audited.decide("override", findings=["target_leak"], why="Run All")
    last = audited.decide("override", findings="train_test_overlap", why="a demonstration")
    assert (last.verdict, codes(last)) == ("PROCEED", [])
    audited.decide("override", findings=BOTH, why="once more")
    assert decisions(audited) == [(("target_leak",), "known at signup"), (("train_test_overlap",), "a demonstration")]


def test_a_slip_lists_the_blockers_and_lifts_nothing_and_no_name_lifts_all(audited):
    for choice, findings in [
        ("override", ["target_leek"]),
        ("override", ["target_leak", "group_leak"]),
        ("override", ["target_leak:x0"]),
        ("override", []),
        ("archive", ["target_leak"]),
        (None, ["target_leak"]),
    ]:
        with pytest.raises(GrdError, match=r": target_leak, train_test_overlap\.$"):
            audited.decide(choice, findings=findings, why="because")
    with pytest.raises(GrdError, match="needs a reason"):
        audited.decide("override", findings=["target_leak"])
    assert decisions(audited) == []
    assert audited.decide("override", why="all is well").verdict == "PROCEED"


def test_a_named_override_does_not_answer_an_escalation(study):
    write_suspect_data(study.root / "data.csv")
    assert study.research(code=TWO_MISTAKES, limit=1).gate == "escalation"
    assert study.decide("override", findings=["target_leak"], why="known").gate == "escalation"


def test_a_named_override_does_not_stand_in_for_a_review_that_could_not_be_read(study, claude):
    claude.will(*[message("no review")] * 3)
    assert codes(study.research(code=logs(0.69), claude=True)) == ["below_threshold"]
    assert study.decide("override", findings=["below_threshold"], why="close enough").verdict == "ESCALATE"
    assert study.decide("override", why="I have read the code").verdict == "PROCEED"


def test_blockers_of_one_code_are_told_apart_by_their_columns():
    def blocker(code, *columns):
        return Finding(code=code, severity="blocker", message="", fix="", columns=columns)

    found = [blocker("target_leak", "a"), blocker("target_leak", "b", "c"), blocker("unseeded"), blocker("unseeded")]
    assert open_questions(found) == {"target_leak:a": found[:1], "target_leak:b,c": found[1:2], "unseeded": found[2:]}
    assert named_blockers("run", found, ["target_leak:a"]) == found[:1]
    assert named_blockers("run", found, ["target_leak"]) == found[:2]


@pytest.mark.parametrize(("before", "after"), [(b"\n", b"\r\n"), (b"\r\n", b"\n")])
def test_an_override_holds_when_line_endings_change_but_not_when_data_does(study, before, after):
    def check_out(ending):
        for name in ("data.csv", "analysis.py", "settings.py"):
            path = study.root / name
            path.write_bytes(path.read_bytes().replace(b"\r\n", b"\n").replace(b"\n", ending))

    data = study.root / "data.csv"
    write_suspect_data(data)
    (study.root / "analysis.py").write_text("import settings\n" + TWO_MISTAKES)
    (study.root / "settings.py").write_text("SEED = 0\n")
    check_out(before)
    study.critic("analysis.py")
    study.decide("override", findings=BOTH, why="known")
    check_out(after)
    again = study.critic("analysis.py")
    assert codes(again) == []
    assert study._workspace.store.run(again.run).data[0].sha256 == hashlib.sha256(data.read_bytes()).hexdigest()
    data.write_bytes(b"".join(data.read_bytes().splitlines(keepends=True)[:-1]))
    assert codes(study.critic("analysis.py")) == BOTH


def test_a_key_made_from_the_exact_bytes_of_crlf_data_still_holds(study):
    data = study.root / "data.csv"
    data.write_bytes(data.read_bytes().replace(b"\r\n", b"\n").replace(b"\n", b"\r\n"))
    run = study._workspace.store.run(study.research(code=SOUND).run)
    subject = json.dumps(["target_leak", "x0", [hashlib.sha256(data.read_bytes()).hexdigest()], None])
    stored = {hashlib.sha256(subject.encode()).hexdigest()[:16]: "ada: known"}
    finding = Finding(code="target_leak", severity="blocker", message="", fix="", columns=("x0",))
    assert override_of(run, finding, stored) == "ada: known"


@pytest.mark.parametrize("chunk", [1, 2, 3, 1000])
def test_line_endings_are_left_out_of_the_second_hash_wherever_a_chunk_ends(study, monkeypatch, chunk):
    monkeypatch.setattr(data_refs, "_CHUNK_BYTES", chunk)
    folder = study.root / "tables"
    folder.mkdir()
    (folder / "binary").write_bytes(b"\0a\r\n")
    (folder / "text").write_bytes(b"a\nb\rc\nd\n\r")
    with_lf = data_refs.reference(study._workspace.store, folder)
    (folder / "text").write_bytes(b"a\nb\rc\r\nd\r\n\r")
    with_crlf = data_refs.reference(study._workspace.store, folder)
    assert with_lf.lf_sha256 is None
    assert with_crlf.lf_sha256 == with_lf.sha256 != with_crlf.sha256
    assert data_refs.reference(study._workspace.store, folder / "binary").lf_sha256 is None
