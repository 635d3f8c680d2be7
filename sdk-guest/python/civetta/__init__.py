"""Write Civetta plugins in Python. Docstrings become descriptions, and type hints become schemas."""

from wit_world.exports.scrapers import ScrapeOptions
from wit_world.imports.types import ErrorKind

from .declare import scraper, tool
from .host import PluginError, config, files, http, model, progress, secrets, state, tls
from .page import Element, Locator, Page, quoted

__all__ = [
    "Element",
    "ErrorKind",
    "Locator",
    "Page",
    "PluginError",
    "ScrapeOptions",
    "config",
    "files",
    "http",
    "model",
    "progress",
    "quoted",
    "scraper",
    "secrets",
    "state",
    "tls",
    "tool",
]
