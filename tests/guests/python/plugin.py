"""Uses each part of the Python SDK."""

import random
from typing import Any

from civetta import Page, ScrapeOptions, config, files, http, scraper, state, tool


@tool
def tour(page: Page, url: str) -> dict[str, Any]:
    """Reports what the host's interfaces gave."""
    state.set("visits", state.get("visits", 0) + 1)
    files.write("data", "word.txt", "naïve".encode())
    found = {
        "fetched": http.send(url).json(),
        "file": files.read("data", "word.txt").decode(),
        "size": files.entries("data", "")[0].size,
        "visits": state.get("visits"),
        "colour": config.get("colour"),
        "field": page.locate("label").all()[0].query("input")[0].value,
    }
    return {"found": found, "random": random.random()}


@tool
def crash() -> None:
    """Raises."""
    print("about to crash")
    raise ValueError("no owls")


@scraper("*/loud/*")
def shout(page: Page, options: ScrapeOptions) -> str | None:
    """Shouts the heading."""
    return next((text.upper() for text in page.locate("h1").texts()), None)
