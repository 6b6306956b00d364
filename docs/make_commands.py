"""Write docs/commands.md from the verbs' declarations: `python docs/make_commands.py`."""

from pathlib import Path

from grd_jupyter.commands.verbs import VERBS

PAGE = Path(__file__).with_name("commands.md")
HEAD = """\
# Commands

Each is a shell command `grd VERB`, a magic `%grd_VERB` and a method of [`Study`](python.md). RUN is a run's name or
number. In a magic, a whole word `{name}` or `$name` stands for that variable; nothing else is expanded.

| Exit status | Meaning |
|---|---|
| 0 | done, and PROCEED where there is a verdict |
| 1 | another verdict, or a failed check, task or reproduction |
| 2 | refused, with the cause and the next step |
| 3 | needs a person: PROCEED at LOW confidence, or a gate before the run |

`--json` prints one object and nothing else; a refusal is `{"error": ...}`. For `research`, `critic` and `decide` it has
`run`, `path`, `status`, `iteration`, `metrics`, `verdict`, `confidence`, `summary`, `gate`, `gate_reason`, `choices`,
`decision`, `refuted`, `findings`, `passed`, `not_checked`, `not_applicable`, `notes`, `review`, `tokens` and `plans`.
`summary` is the card's first sentence, which gives the main reason for a LOW.
`not_applicable` lists those codes of `not_checked` for which there was nothing to check. A finding has `code`,
`severity`, `message`, `fix`, `cell`, `line` and `corrected`, which is null unless it was computed. `line` counts within
the file for a `.py`, and within the cell for an `.ipynb`.
"""


def page() -> str:
    lines = [HEAD]
    for verb in VERBS.values():
        example = f"grd {verb.name} {verb.example}".rstrip()
        body = f" In Python, the cell is `{verb.cell}=`." if verb.cell else ""
        lines += [f"## {verb.name}\n\n{verb.summary}{body}\n\nExample: `{example}`\n"]
        lines += ["| Argument | Keyword | Meaning |\n|---|---|---|"] * bool(verb.arguments)
        for argument in verb.arguments:
            value = "|".join(argument.choices or [argument.metavar or ""])
            typed = f"{argument.flag} {value}".strip() if argument.flag.startswith("-") else value
            lines.append("| `{}` | `{}` | {} |".format(typed.replace("|", "\\|"), argument.name, argument.help))
        lines += [""] * bool(verb.arguments)
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
