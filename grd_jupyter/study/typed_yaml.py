"""YAML that people type: loaded safely, bounded, and with mistakes reported by line."""

from __future__ import annotations

import re
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from grd_jupyter.errors import GrdError, choices

MAX_DEPTH = 30
MAX_NODES = 200_000
MAX_CHARACTERS = 10_000_000

M = TypeVar("M", bound=BaseModel)
Location = tuple[str | int, ...]


class _YamlLoader(yaml.SafeLoader):
    """Reads `1e-3` and `None` as Python users mean them. To YAML 1.1 both are text."""

    _values = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        self._values += parent is None or index is not None  # keys come without an index
        if self._values > MAX_NODES:
            raise OverflowError  # reading on to the end would take many times as long
        return super().compose_node(parent, index)


def _number(loader: _YamlLoader, node: yaml.ScalarNode) -> object:
    """To YAML 1.1, `010` is 8 and `12:30` is 750. Nobody means that, so both stay as they were typed."""
    if re.fullmatch(r"[-+]?0[\d_]+|.*:.*", node.value):
        return node.value
    return yaml.SafeLoader.yaml_constructors[node.tag](loader, node)


_YamlLoader.add_constructor("tag:yaml.org,2002:int", _number)
_YamlLoader.add_constructor("tag:yaml.org,2002:float", _number)
_YamlLoader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"^[-+]?\d+\.?\d*[eE][-+]?\d{1,3}$"), list("-+0123456789")
)
_YamlLoader.add_implicit_resolver("tag:yaml.org,2002:null", re.compile("^None$"), ["N"])


def _as_meant(text: str) -> str:
    """Without what pasting from a web page or a chat brings along: no-break spaces in the layout, and a code fence."""
    text = re.sub(r"(?:^|(?<=[:,-]))[ \xa0]+", lambda spaces: " " * len(spaces[0]), text, flags=re.MULTILINE)
    return re.sub(r"^```(ya?ml)?[ \r]*$", "", text, flags=re.MULTILINE)


class TypedYaml:
    """One YAML document, which starts after `offset` lines of the file called `name`."""

    def __init__(self, text: str, name: str, offset: int = 0) -> None:
        self.name, self.offset = name, offset
        self._lines: dict[Location, int] = {}
        self._characters = 0
        try:
            loader = _YamlLoader(_as_meant(text))
            node = loader.get_single_node()
            if node is not None:
                self._index(node, ())
            self.data: Any = None if node is None else loader.construct_document(node)
        except yaml.MarkedYAMLError as error:
            line = offset + 1 + (error.problem_mark.line if error.problem_mark else 0)
            raise GrdError(
                f"{name}, line {line}: not valid YAML ({error.problem}). "
                "Indent with spaces, put a space after each colon, and quote text that has special characters."
            ) from error
        except (RecursionError, OverflowError) as error:
            raise self._past_the_limit() from error
        except (yaml.YAMLError, ValueError, LookupError, AttributeError) as error:  # as from `!!bool maybe`
            cause = str(error).split("\n")[0][:100]
            raise GrdError(f"{name}: not valid YAML ({cause}). Correct it and try again.") from error

    def _index(self, node: yaml.Node, at: Location) -> None:
        """Note each value's line. Aliases count at their expanded size, which bounds them."""
        self._lines.setdefault(at, node.start_mark.line)
        self._characters += len(node.value) + (len(str(at[-1])) if at else 0)
        if len(at) > MAX_DEPTH or len(self._lines) > MAX_NODES or self._characters > MAX_CHARACTERS:
            raise self._past_the_limit()
        if isinstance(node, yaml.ScalarNode) and not node.style and re.fullmatch("[“‘][^“”‘’]*[”’]", node.value):
            raise self.mistake(
                at, f"{node.value[:60]} is in curly quotes, which YAML keeps as text. Use straight ones."
            )
        if isinstance(node, yaml.SequenceNode):
            for position, item in enumerate(node.value):
                self._index(item, (*at, position))
        elif isinstance(node, yaml.MappingNode):
            for key, item in node.value:
                place = (*at, str(key.value) if isinstance(key, yaml.ScalarNode) else "?")
                repeated = place in self._lines
                self._lines[place] = key.start_mark.line
                if repeated:
                    raise self.mistake(place, f"{place[-1]} is given twice. Keep one.")
                self._index(item, place)

    def _past_the_limit(self) -> GrdError:
        return GrdError(
            f"{self.name} is past the limit of {MAX_DEPTH} levels, {MAX_NODES:,} values or {MAX_CHARACTERS:,} "
            "characters, with aliases expanded. Simplify it."
        )

    def mistake(self, at: Location, message: str) -> GrdError:
        while at and at not in self._lines:
            at = at[:-1]
        return GrdError(f"{self.name}, line {self.offset + 1 + self._lines.get(at, 0)}: {message}")

    def validate(self, kind: type[M], data: Any) -> M:
        """`data`, which is this document or was drawn from it, as a `kind`."""
        try:
            return kind.model_validate(data)
        except ValidationError as error:
            # A mistyped key shows up twice, as unknown and as missing; the first is the cause.
            first = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
            at = first["loc"]
            key = next((str(part) for part in reversed(at) if isinstance(part, str)), "the file")
            if first["type"] == "missing":
                message = f"{key} is missing. Add it."
            elif first["type"] == "extra_forbidden":
                message = f"unknown key {key!r}. {choices(key, _keys_beside(kind, at))}"
            elif first["type"] == "value_error":
                message = str(first["ctx"]["error"])
            else:
                wanted = "Input should be `key: value` pairs" if first["type"] == "model_type" else first["msg"]
                message = f"{key} is {str(first['input'])[:60]!r}. {wanted.replace('Input', 'It')}."
            raise self.mistake(at, message) from error


def _keys_beside(kind: Any, at: Location) -> list[str]:
    for part in at[:-1]:
        if isinstance(part, str):
            kind = kind.model_fields[part].annotation
            while not hasattr(kind, "model_fields"):
                kind = kind.__args__[0]
    return list(kind.model_fields)
