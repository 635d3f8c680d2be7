"""The decorators that register tools and scrapers."""

import inspect
import json
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, get_type_hints, overload

from wit_world.exports.scrapers import ScrapeOptions, Scraper
from wit_world.exports.tools import Effect, Tool

from . import schema
from .page import Page

Function = TypeVar("Function", bound=Callable[..., Any])
Scrape = Callable[[Page, ScrapeOptions], str | None]

TOOLS: dict[str, tuple[Tool, Callable[..., Any]]] = {}
SCRAPERS: dict[str, tuple[Scraper, Scrape]] = {}


@overload
def tool(function: Function, /) -> Function: ...
@overload
def tool(*, read_only: bool = False, repeatable: bool = False) -> Callable[[Function], Function]: ...
def tool(function: Any = None, /, *, read_only: bool = False, repeatable: bool = False) -> Any:
    """Makes a function a tool. A parameter of type Page gets the page; `Annotated[T, "words"]` describes any other."""
    if function is None:
        return partial(tool, read_only=read_only, repeatable=repeatable)
    hints, parameters = get_type_hints(function, include_extras=True), inspect.signature(function).parameters
    if untyped := [name for name in parameters if name not in hints]:
        raise TypeError(f"the parameter `{untyped[0]}` of `{function.__name__}` needs a type hint")
    pages = {name: Page() for name in parameters if hints[name] is Page}
    fields = {name: hints[name] for name in parameters if name not in pages}
    required = [name for name in fields if parameters[name].default is inspect.Parameter.empty]
    effect = Effect.READ_ONLY if read_only else Effect.REPEATABLE if repeatable else Effect.MAY_SUBMIT
    described = Tool(function.__name__, description(function), json.dumps(schema.of_fields(fields, required)), effect)
    TOOLS[function.__name__] = (described, partial(function, **pages))
    return function


def scraper(*urls: str) -> Callable[[Scrape], Scrape]:
    """Makes a function a scraper of the pages that `urls` match. It returns Markdown, or None for the built-in one."""

    def register(function: Scrape) -> Scrape:
        SCRAPERS[function.__name__] = (Scraper(function.__name__, description(function), list(urls)), function)
        return function

    return register


def description(function: Callable[..., Any]) -> str:
    if not function.__doc__:
        raise TypeError(f"`{function.__name__}` needs a docstring: models choose by it")
    return function.__doc__
