"""Shows a function's keywords to `help` and to notebooks. Editors and type checkers read them from its annotation."""

import inspect
import textwrap
from collections.abc import Callable
from typing import Any, TypeVar, get_args

Function = TypeVar("Function", bound=Callable[..., Any])


def takes(keywords: type) -> Callable[[Function], Function]:
    """Adds the keywords of a class of `_keywords` to a function's signature and docstring."""

    def document(function: Function) -> Function:
        own = inspect.signature(function).parameters.values()
        parameters = [one.replace(annotation=one.empty) for one in own if one.kind is not one.VAR_KEYWORD]
        lines = [inspect.getdoc(function) or "", "", "Keywords:"]
        for name, annotation in keywords.__annotations__.items():
            parameters.append(inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None))
            lines.append(
                textwrap.fill(f"{name}: {get_args(annotation)[1]}", 100, initial_indent="    ", subsequent_indent=" " * 8)
            )
        function.__doc__ = "\n".join(lines)
        vars(function)["__signature__"] = inspect.Signature(parameters)
        return function

    return document
