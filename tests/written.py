"""Evaluation plans as a person writes them."""

TIERS = {
    "S": "Level 1: Sanity Checks",
    "P": "Level 2: Proxy Metrics",
    "D": "Level 3: Deferred Validations",
    "A": "Ablation Plan",
}


def check(heading, command=None, expected=None, **labels):
    fields = {"command": command and f"`{command}`", "expected": expected} | labels
    lines = [f"- **{label.replace('_', ' ').capitalize()}:** {value}\n" for label, value in fields.items() if value]
    return f"### {heading}\n\n{''.join(lines)}\n"


def write_plan(study, *checks, phase="01"):
    text = f"# Evaluation Plan: Phase {phase} — Model\n\n"
    for letter, title in TIERS.items():
        text += f"## {title}\n\n" + "".join(each for each in checks if each.startswith(f"### {letter}"))
    path = study.root / f".planning/phases/{phase}-model/{phase}-EVAL.md"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path


def statuses(result):
    return {each["id"]: each["status"] for each in result.checks}
