import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grd_jupyter import GrdError
from grd_jupyter.eval_plans import parser, rules

SANITY = "## Level 1: Sanity Checks\n"
SEEDED = settings(derandomize=True, database=None, deadline=None, max_examples=150)


def only(text):
    (check,) = parser.parse(text, "EVAL.md").checks
    return check


@pytest.mark.parametrize(
    ("written", "command"),
    [
        ("`ls -l`", "ls -l"),
        ("`ls -l` (from the root)", "ls -l"),
        ("``echo `date` now``", "echo `date` now"),
        ("`ls\n  -l`", "ls -l"),
        ('`python -c "\nx = 1\n\n# S2: a comment\nprint(x)"`', 'python -c "\nx = 1\n\n# S2: a comment\nprint(x)"'),
        ("\n  ```bash\n  ### S2: a comment\n  ls\n  ```", "### S2: a comment\nls"),
        ("```sh\nls\n```", "ls"),
        ("\n```python\nprint(1)\n```", None),
        ("As in `PLAN.md`, task 2", None),
        ("`[exact command]`", None),
        ("`rm -r build/`date`/old`", None),
    ],
)
def test_a_command_is_whole_or_absent(written, command):
    check = only(f"{SANITY}### S1: a\n- **Command:** {written}\n- **Expected:** exit 0\n")
    assert (check.command, check.expected) == (command, "exit 0")


@pytest.mark.parametrize(
    "text",
    [
        "---\nphase: 3\n---\n## Tier 1: Basics\n#### S1: Shape\n**Command:** `a | b`\n**Pass criteria:** exit 0",
        "## 1. Sanity checks\n### Shape\n* Command: `a | b`\n* Pass Threshold:\n  exit 0",
        SANITY + "| # | Check | Command | Pass Criteria |\n|-|-|-|-|\n| 1 | Shape | `a | b` | exit 0 |",
        SANITY + "ID | Check | Command | Expected\n-|-|-|-\nS1 | Shape | `a \\| b` | exit 0",
        SANITY
        + "<!--\n### S9: off\n-->\n### **S1.** Shape\n- **Command**: `a | b`\n- **Target:** exit 0 <!-- or 1 -->",
    ],
)
def test_other_layouts_give_the_same_check(text):
    check = only(text)
    assert (check.id, check.tier, check.name) == ("S1", "sanity", "Shape")
    assert (check.command, check.expected) == ("a | b", "exit 0")


@pytest.mark.parametrize(
    ("heading", "defer_id"),
    [
        ("D1: Live — DEFER-03-01", "DEFER-03-01"),
        ("D1: Live -- DEFER-03-01b", "DEFER-03-01b"),
        ("DEFER-03.1-01: Live", "DEFER-03.1-01"),
        ("D1: Live (DEFER-03-01)", "DEFER-03-01"),
        ("D1: Live", None),
    ],
)
def test_a_defer_id_is_found_anywhere_in_the_heading(heading, defer_id):
    check = only(f"## Level 3\n### {heading}\n- **Resolves:** DEFER-01-02\n")
    assert (check.id, check.name, check.defer_id, check.resolves) == ("D1", "Live", defer_id, ("DEFER-01-02",))


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "not an evaluation plan"),
        (SANITY + "### S1: a\n### S1: b", "line 3: S1 is already the check on line 2"),
        (SANITY + "```\n### S1: a", "line 2: this code block is never closed"),
        (SANITY + "<!-- ### S1: a", "line 2: this comment is never closed"),
        (SANITY + "".join(f"### S{n}: a\n" for n in range(501)), "limit of 500 checks"),
        (SANITY + "x" * 2**20, "limit of 1 MB"),
        (SANITY + "\n" * 20_000, "limit of 20,000 lines"),
    ],
    ids=range(7),
)
def test_what_cannot_be_read_is_refused_with_its_cause(text, said):
    with pytest.raises(GrdError, match=said):
        parser.parse(text, "EVAL.md")


@pytest.mark.parametrize("piece", [" ", "` ", "*", "[", "> ", "- ", "|", "\\", '"', "DEFER-"])
def test_long_lines_and_deep_nesting_hide_no_check(piece):
    long = piece * (100_000 // len(piece))
    plan = parser.parse(f"{SANITY}### S1: {long}\n{long}x\n- **Command:** {long}x\n### S2: b", "EVAL.md")
    assert [check.id for check in plan.checks] == ["S1", "S2"] and rules.check(plan)


@SEEDED
@given(
    st.lists(
        st.tuples(
            st.sampled_from("SPA"), st.from_regex(r"echo [a-z|#*<>!$'\" é-]{0,20}x", fullmatch=True), st.booleans()
        ),
        min_size=1,
        max_size=6,
    ),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from(["", "\ufeff"]),
    st.sampled_from(["- **{}:** ", "**{}**: ", "* {}: "]),
)
def test_every_written_check_is_read_back_on_its_line(checks, ending, mark, label):
    lines, expected = [], []
    for at, (letter, command, fenced) in enumerate(checks, 1):
        lines += [{"S": "## Level 1", "P": "## Tier 2", "A": "## Ablation Plan"}[letter], f"### {letter}{at}: name"]
        expected.append((f"{letter}{at}", len(lines), command, f">= {at}"))
        start = label.format("Command")
        lines += [start, "```bash", command, "```"] if fenced else [f"{start}`{command}`"]
        lines += [f"{label.format('Target')}>= {at}", ""]
    plan = parser.parse(mark + ending.join(lines), "EVAL.md")
    assert [(check.id, check.line, check.command, check.expected) for check in plan.checks] == expected


PIECES = ["\n", "\n## Level 2\n", "\n## Level 3\n", "\n### S1: ", "\n### D1 ", "\n- **Command:** ", "\n- **Run:** "]
PIECES += ["`", "\n```\n", "\n|ID|Target|\n|-|-|\n", "|", "<!--", "-->", "---", "DEFER-1-01", "-p a='", "\r"]


@SEEDED
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=30).map("".join))
def test_any_text_is_a_plan_or_one_clear_refusal(text):
    try:
        plan = parser.parse(SANITY + text, "EVAL.md")
    except GrdError as error:
        assert str(error).startswith("EVAL.md, line ")
    else:
        assert len({check.id for check in plan.checks}) == len(plan.checks)
        assert all(1 <= violation.line <= plan.sections[-1].end for violation in rules.check(plan))
