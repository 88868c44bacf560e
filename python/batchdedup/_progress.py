"""One line of progress, in a notebook or a terminal. A log gets none."""

import html
import sys
from typing import Any


class Progress:
    def __init__(self, quiet: bool = False) -> None:
        self._ipython: Any = sys.modules.get("IPython")
        self._in_notebook = not quiet and self._ipython is not None and hasattr(self._ipython.get_ipython(), "kernel")
        self._in_terminal = not quiet and not self._in_notebook and sys.stderr is not None and sys.stderr.isatty()
        self._output: Any = None
        self._width = 0

    def show(self, stage: str, done: int, total: int) -> None:
        text = f"{stage} {100 * done // total}%"
        if self._in_notebook:
            bundle = {
                "text/html": f'<progress value="{done}" max="{total}"></progress> {html.escape(text)}',
                "text/plain": text,
            }
            if self._output is None:
                self._output = self._ipython.display.display(bundle, raw=True, display_id=True)
            else:
                self._output.update(bundle, raw=True)
        elif self._in_terminal:
            self._write_line(text)

    def clear(self) -> None:
        if self._output is not None:
            self._output.update({"text/html": "", "text/plain": ""}, raw=True)
        elif self._width:
            self._write_line("")

    def _write_line(self, text: str) -> None:
        print(text.ljust(self._width), end="\r", file=sys.stderr, flush=True)
        self._width = len(text)
