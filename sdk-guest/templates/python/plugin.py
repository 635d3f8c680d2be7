from typing import Annotated

from civetta import tool


# To use the page, take `page: Page` as well, and ask for the rights in plugin.toml.
@tool
def greet(name: Annotated[str, "Who to greet."]) -> str:
    """Greet someone by name."""
    return f"Hello, {name}!"
