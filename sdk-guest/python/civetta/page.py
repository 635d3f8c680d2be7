"""The page that a call is lent. A Locator looks again at each use; an Element is what one found at one moment."""

import re

from wit_world.imports import page as raw

from .host import checked


def quoted(text: str) -> str:
    """Text as a quoted string for a selector, whatever characters it holds."""
    return '"' + re.sub(r"[\r\n]", " ", re.sub(r'[\\"]', r"\\\g<0>", text)) + '"'


class Actions:
    _target: raw.Target

    def click(self) -> None:
        checked(raw.click)(self._target)

    def hover(self) -> None:
        checked(raw.hover)(self._target)

    def fill(self, value: str) -> None:
        checked(raw.fill)(self._target, value)

    def check(self, on: bool = True) -> None:
        checked(raw.check)(self._target, on)

    def select(self, choice: str) -> None:
        """Chooses an option by its value or label."""
        checked(raw.select)(self._target, choice)

    def upload(self, file: str) -> None:
        checked(raw.upload)(self._target, file)

    def download(self) -> None:
        checked(raw.download)(self._target)


class Element(Actions):
    def __init__(self, facts: raw.Element) -> None:
        self._target = raw.Target_Id(facts.id)
        self.id, self.tag, self.role, self.origin = facts.id, facts.tag, facts.role, facts.origin
        self.name, self.text, self.value = facts.name, facts.text, facts.value
        self.visible, self.disabled, self.checked = facts.visible, facts.disabled, facts.checked
        self.attributes = dict(facts.attributes)

    def query(self, selector: str) -> list["Element"]:
        """The matches inside this element."""
        return [Element(facts) for facts in checked(raw.query)(selector, self.id)]


class Locator(Actions):
    """The elements that a selector matches. An action waits for exactly one."""

    def __init__(self, selector: str) -> None:
        self._target = raw.Target_Selector(selector)

    def all(self) -> list[Element]:
        """What matches now, hidden elements too."""
        return [Element(facts) for facts in checked(raw.query)(self._target.value, None)]

    def visible(self) -> list[Element]:
        return [element for element in self.all() if element.visible]

    def texts(self) -> list[str]:
        return [element.text for element in self.visible()]

    def wait(self, timeout_ms: int = 15_000) -> None:
        checked(raw.wait_for)(self._target.value, False, timeout_ms)

    def wait_until_gone(self, timeout_ms: int = 15_000) -> None:
        checked(raw.wait_for)(self._target.value, True, timeout_ms)


class Page:
    """The session's current tab."""

    url = staticmethod(checked(raw.url))
    html = staticmethod(checked(raw.html))
    observe = staticmethod(checked(raw.observe))
    press_key = staticmethod(checked(raw.press_key))
    scroll = staticmethod(checked(raw.scroll))
    goto = staticmethod(checked(raw.goto))
    open_tab = staticmethod(checked(raw.open_tab))
    switch_tab = staticmethod(checked(raw.switch_tab))
    close_tab = staticmethod(checked(raw.close_tab))
    go_back = staticmethod(checked(raw.go_back))
    go_forward = staticmethod(checked(raw.go_forward))
    reload = staticmethod(checked(raw.reload))
    evaluate = staticmethod(checked(raw.evaluate))
    cookies = staticmethod(checked(raw.cookies))

    def locate(self, selector: str) -> Locator:
        """By a Playwright selector: CSS, `text=`, `label=`, `role=` or XPath."""
        return Locator(selector)

    def field(self, label: str) -> Locator:
        return Locator(f"label={quoted(label)}")

    def button(self, name: str) -> Locator:
        return Locator(f"role=button[name={quoted(name)}]")

    def link(self, name: str) -> Locator:
        return Locator(f"role=link[name={quoted(name)}]")

    def markdown(self, selector: str | None = None, links: bool = True, images: bool = True) -> str:
        """What the built-in scraper makes of the page, or of the part that `selector` matches."""
        return checked(raw.markdown)(selector, links, images)
