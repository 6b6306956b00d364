"""Inside an audit's process: going on at the next top-level statement after one that fails."""

from __future__ import annotations
import __future__

import ast
import copy
import traceback
from collections.abc import Iterator
from types import CodeType
from typing import Any

from grd_jupyter import experiment
from grd_jupyter.execution import opened_files
from grd_jupyter.instrument import call_sites

_STOPS_THE_RUN = (AssertionError, MemoryError)
"""An assertion is the author's own order to stop."""
_MAIN_GUARD = "__name__ == '__main__'"


def top_level(tree: ast.Module) -> Iterator[ast.stmt]:
    """A module's statements, with those under `if __name__ == "__main__":` among them.

    An import of several names is taken apart, so that one that a library has dropped does not cost the others.
    """
    for node in tree.body:
        if isinstance(node, ast.If) and ast.unparse(node.test) == _MAIN_GUARD:
            yield from top_level(ast.Module(node.body, []))
        elif isinstance(node, ast.Import | ast.ImportFrom):
            for name in node.names:
                single = copy.copy(node)
                single.names = [name]
                yield single
        else:
            yield node


def _can_pass_over(error: BaseException | None) -> bool:
    return isinstance(error, Exception) and not isinstance(error, _STOPS_THE_RUN)


def _report(
    error: BaseException, statement: tuple[int | None, int | None], place: tuple[int | None, int | None]
) -> None:
    """Both are an execution count and a line: of the statement that was given up, and of the error within it."""
    package = error.name if isinstance(error, ModuleNotFoundError) else None
    experiment.report(
        "passed_over", statement=statement, place=place, package=package, **opened_files.describe_error(error)
    )


def run_script(code: str, path: str, namespace: dict[str, Any]) -> None:
    whole = compile(code, path, "exec", dont_inherit=True)  # a script with a syntax error does not start
    flags = whole.co_flags & __future__.annotations.compiler_flag
    for at, node in enumerate(top_level(ast.parse(code, path))):
        if at and isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            continue  # compiled alone, a text would become the script's docstring
        try:
            exec(compile(ast.Module([node], []), path, "exec", flags, dont_inherit=True), namespace)
        except Exception as error:
            if not _can_pass_over(error):
                raise
            lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == path]
            _report(error, (None, node.lineno), (None, lines[-1] if lines else node.lineno))
            traceback.print_exception(type(error), error, error.__traceback__ and error.__traceback__.tb_next)


class Cells(ast.NodeTransformer):
    """Has a kernel do the same. The traceback is shown as usual, and the cell then counts as finished."""

    def __init__(self, shell: Any) -> None:
        self.in_script = False
        """A stage that is a script may end itself with `sys.exit(0)`."""
        self._count, self._depth, self._is_cell_magic = 0, 0, False
        self._run_code = shell.run_code
        shell.run_code = self._run_statement
        shell.ast_transformers.append(self)
        shell.InteractiveTB.set_mode("Plain")  # one missing file can fail hundreds of statements
        shell.events.register("pre_run_cell", self._before_cell)
        shell.events.register("post_run_cell", self._after_cell)

    def visit_Module(self, node: ast.Module) -> ast.Module:
        return ast.Module(list(top_level(node)), [])

    def _before_cell(self, cell: Any) -> None:
        if cell.store_history:  # not the cell that a magic such as %%capture runs inside its own
            self._count += 1
            self._is_cell_magic = cell.raw_cell.lstrip().startswith("%%")

    async def _run_statement(self, code: CodeType, result: Any = None, **options: Any) -> bool:
        """Returns whether the cell is to stop."""
        self._depth += 1
        try:
            failed = bool(await self._run_code(code, result, **options))
        finally:
            self._depth -= 1
        if not failed or self._depth or result is None or result.info.silent:
            return failed
        error = result.error_in_exec
        if self.in_script and isinstance(error, SystemExit) and not error.code:
            result.error_in_exec = None
        if not _can_pass_over(error):
            return True
        frames = traceback.walk_tb(error.__traceback__)
        places = [place for frame, line in frames if (place := call_sites.cell_line(frame.f_code.co_filename, line))]
        line = places[0][1] if places and not self._is_cell_magic else None
        _report(error, (self._count, line), places[-1] if places else (self._count, None))
        result.error_in_exec = None
        return False

    def _after_cell(self, result: Any) -> None:
        """A cell that does not compile, or whose magic ran it as a whole, is passed over as a whole."""
        error = result and (result.error_before_exec or result.error_in_exec)
        if _can_pass_over(error):
            _report(error, (self._count, None), (self._count, getattr(error, "lineno", None)))
            result.error_before_exec = result.error_in_exec = None
