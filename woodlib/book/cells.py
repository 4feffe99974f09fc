"""Lets a notebook go on past what its collection cannot support, with no `if` in its cells.

A cell that raises `Unsupported` ends there with a box, and the names that it sets are unset. A
later cell that uses one of them ends in the same way, without a box. Only the names carry this, so
cells can be run in any order.
"""

import ast
import symtable
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from matplotlib import pyplot

from woodlib.errors import Unsupported


class Guard(ast.NodeTransformer):
    """Wraps each cell that IPython runs."""

    value: Any = None  # of the last cell's last expression

    def __init__(self, shell: Any, show_missing: Callable[[Exception], None]) -> None:
        self.namespace, self.show_missing = shell.user_ns, show_missing
        self.unset: set[str] = set()
        others = [one for one in shell.ast_transformers if not isinstance(one, Guard)]
        shell.ast_transformers = [*others, self]
        shell.push({"_guard": self}, interactive=False)

    def visit_Module(self, cell: ast.Module) -> ast.Module:
        if not cell.body or "__future__" in (source := ast.unparse(cell)):
            return cell
        try:
            symbols = symtable.symtable(source, "cell", "exec").get_symbols()
        except SyntaxError:  # which IPython is about to report
            return cell
        names = [one.get_name() for one in symbols if one.is_assigned()]
        wrapped: Any = ast.parse(f"with _guard.cell({names!r}): _guard.value = None\n_guard.value")
        block, shown = wrapped.body
        if isinstance(last := cell.body[-1], ast.Expr):  # IPython shows a last expression's value
            cell.body[-1] = ast.copy_location(ast.Assign(block.body[0].targets, last.value), last)
        block.body += cell.body
        return ast.Module([block, shown], [])

    @contextmanager
    def cell(self, names: list[str]) -> Iterator[None]:
        try:
            yield
        except (Unsupported, NameError) as error:
            if isinstance(error, Unsupported):
                self.show_missing(error)
            elif error.name not in self.unset:
                raise
            pyplot.close("all")
            self.unset.update(names)
            for name in names:  # so that no result of an earlier run is shown as this one's
                self.namespace.pop(name, None)
        else:
            self.unset.difference_update(names)
