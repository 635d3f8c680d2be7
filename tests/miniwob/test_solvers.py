import os
import random

import pytest
from player import Player
from solvers import SOLVERS

ROUNDS = int(os.environ.get("MINIWOB_ROUNDS", "3"))
FIRST_SEED = int(os.environ.get("MINIWOB_SEED", random.randrange(10**9)))

# These pages pay by the distance from a point that lies between pixels.
LEAST_REWARD = {"circle-center": 0.9}


@pytest.mark.parametrize("seed", range(FIRST_SEED, FIRST_SEED + ROUNDS))
@pytest.mark.parametrize("task", SOLVERS)
def test_the_page_gives_its_reward(harness, task, seed):
    harness.begin(task, seed)
    player = Player(harness.call)
    first = player.text
    try:
        SOLVERS[task](player)
    finally:
        print(first, player.text, sep="\n\nand in the end:\n")
    assert (harness.reward() or 0) >= LEAST_REWARD.get(task, 1)
