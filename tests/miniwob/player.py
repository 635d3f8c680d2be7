"""All that a solver has: observations, screenshots, and actions by ID or position."""

import base64
import io
import re
from typing import NamedTuple

from PIL import Image

ELEMENT = re.compile(r"^ *([IBLFOM]\d+) ?(.*)$", re.MULTILINE)


class Element(NamedTuple):
    id: str
    words: str

    @property
    def name(self):
        return re.split(r" ?= \"| \(| (?:un)?checked| collapsed| expanded| selected", self.words)[0]

    @property
    def value(self):
        return re.search(r'= "(.*)"', self.words)[1]


class Player:
    def __init__(self, call):
        self._call = call
        self.look()

    def look(self):
        self.text = self._call("observe", max_tokens=0).partition("\n")[2]
        self.elements = [Element(*found) for found in ELEMENT.findall(self.text)]

    def read(self, pattern):
        """The groups of the first match in the observation, or its only group."""
        found = re.search(pattern, self.text, re.MULTILINE)
        assert found, f"no {pattern!r} in:\n{self.text}"
        return found.groups() if len(found.groups()) > 1 else found[1]

    def all(self, letters="IBLFOM", pattern=""):
        return [element for element in self.elements if element.id[0] in letters and re.search(pattern, element.words)]

    def after(self, pattern):
        """The elements that follow the last match."""
        *_, last = re.finditer(pattern, self.text, re.MULTILINE)
        return [Element(*found) for found in ELEMENT.findall(self.text, last.end())]

    def has(self, name):
        return any(element.name == name for element in self.elements)

    def named(self, name):
        assert self.has(name), f"nothing is called {name!r} in:\n{self.text}"
        return next(element for element in self.elements if element.name == name)

    def act(self, kind, element=None, **parameters):
        assert kind != "evaluate_js" and not any("selector" in name for name in parameters)
        if element is not None:
            parameters["id"] = (self.named(element) if isinstance(element, str) else element).id
        self._call("execute", action={"type": kind, **parameters}, observe=False)
        self.look()

    def click(self, *elements):
        for element in elements:
            self.act("click", element)

    def fill(self, element, value):
        self.act("fill", element, value=str(value))

    def press(self, *keys):
        for key in keys:
            self.act("press_key", key=key)

    def picture(self, element=None):
        """Of one element, or of the viewport."""
        picture = self._call("screenshot", png=True, **({"id": element.id} if element else {}))
        return Image.open(io.BytesIO(base64.b64decode(picture))).convert("RGB")

    def colour(self, element):
        picture = self.picture(element)
        return picture.getpixel((picture.width // 2, picture.height // 2))

    def pixels(self, wanted):
        """The points of the viewport, in the task's own area, whose colour is wanted."""
        picture = self.picture()
        return [(x, y) for y in range(50, 210) for x in range(160) if wanted(picture.getpixel((x, y)))]
