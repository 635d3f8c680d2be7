"""On every task's first view, all that is written, and every field and button, is in the observation."""

import collections
import re

import pytest
from harness import TASKS
from player import Player

# The browser's own account, which shares no code with Civetta's.
DRAWN = """(() => {
    const shows = (element) => element.checkVisibility({opacityProperty: true, visibilityProperty: true});
    const hasRoom = (box) => box.width > 1 && box.height > 1 && box.right > 0 && box.bottom > 0;
    const isClipped = (element) => element && (isClipped(element.parentElement)
        || getComputedStyle(element).overflow !== 'visible' && !hasRoom(element.getBoundingClientRect()));
    const sees = (element, box) => shows(element) && hasRoom(box) && !isClipped(element);
    const texts = [];
    const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
    for (const range = new Range(); walker.nextNode();) {
        range.selectNode(walker.currentNode);
        if (sees(walker.currentNode.parentElement, range.getBoundingClientRect())) texts.push(walker.currentNode.data);
    }
    const controls = [...document.querySelectorAll('input, textarea, select, button')]
        .filter((control) => sees(control, control.getBoundingClientRect()));
    for (const control of controls) {
        if (control.matches('select')) texts.push(...[...control.options].map((option) => option.label));
        else if (!control.matches('button, [type=checkbox], [type=radio]'))
            texts.push(control.value || control.placeholder);
    }
    return {text: texts.join(' '), controls: controls.length};
})()"""


def words_in(drawn):
    return collections.Counter(re.findall(r"\w+", drawn["text"]))


def test_every_task_is_there():
    assert len(TASKS) == 130


@pytest.mark.parametrize("task", TASKS)
def test_what_is_drawn_is_observed(harness, task):
    harness.begin(task, 1)
    before, player, after = harness.read(DRAWN), Player(harness.call), harness.read(DRAWN)
    # A stock's price moves meanwhile.
    drawn = words_in(before) & words_in(after)
    observed = re.sub(r"^ *[IBLFOM]\d+\b", "", player.text, flags=re.MULTILINE)
    assert drawn
    assert [word for word, count in drawn.items() if observed.count(word) < count] == [], player.text
    assert len(player.all("IB")) >= after["controls"], player.text
