"""The component's exports, which serve whatever plugin.py registers when it is imported at build time."""

import dataclasses
import io
import json
import logging
import random
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout

import plugin  # noqa: F401
from civetta import Page, PluginError
from civetta.declare import SCRAPERS, TOOLS
from componentize_py_types import Err
from wit_world import exports
from wit_world.exports.scrapers import ScrapeOptions, Scraper
from wit_world.exports.tools import Tool
from wit_world.imports import log, system, types


class Printed(io.StringIO):
    """Sends each printed line to the log."""

    unfinished = ""

    def write(self, text: str) -> int:
        *lines, self.unfinished = (self.unfinished + text).split("\n")
        for line in lines:
            log.write(log.Level.INFO, line)
        return len(text)


class Logged(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        levels = {logging.DEBUG: log.Level.DEBUG, logging.INFO: log.Level.INFO, logging.WARNING: log.Level.WARN}
        log.write(levels.get(record.levelno, log.Level.ERROR), record.getMessage())


logging.basicConfig(level=logging.INFO, handlers=[Logged()])


@contextmanager
def entered() -> Iterator[None]:
    """Runs an author's code, and reports whatever it raises."""
    # The generator was seeded when the plugin was built.
    random.seed(system.random())
    try:
        with redirect_stdout(Printed()), redirect_stderr(Printed()):
            yield
    except PluginError as error:
        raise Err(types.Error(error.kind, str(error))) from None
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        message = f"{type(error).__name__}: {error} ({place.filename.rsplit('/', 1)[-1]}, line {place.lineno})"
        raise Err(types.Error(types.ErrorKind.OTHER, message)) from None


class Tools(exports.Tools):
    def describe(self) -> list[Tool]:
        return [described for described, _ in TOOLS.values()]

    def call(self, name: str, arguments: str) -> str:
        with entered():
            return json.dumps(TOOLS[name][1](**json.loads(arguments)), default=dataclasses.asdict, allow_nan=False)


class Scrapers(exports.Scrapers):
    def describe(self) -> list[Scraper]:
        return [described for described, _ in SCRAPERS.values()]

    def scrape(self, name: str, options: ScrapeOptions) -> str | None:
        with entered():
            return SCRAPERS[name][1](Page(), options)
