"""Whatever is done to its input, a parser gives a sound result or BadInput, and never hangs.

ROOTWARD_TEST_FUZZ=100 runs a hundred times as many rounds; give pytest --timeout=0 with it.
"""

import json
import os
import random

import pytest

from rootward.errors import BadInput
from tests.fuzz.damage import damaged, stretched
from tests.fuzz.parsers import PARSERS

TIMES = int(os.environ.get("ROOTWARD_TEST_FUZZ", "1"))

# Python's remark on a doubtful regular expression is meant for the runbook's author.
pytestmark = pytest.mark.filterwarnings("error", "ignore:Possible (nested )?set:FutureWarning")


def is_read(name, content, path):
    try:
        PARSERS[name].read(content, path)
    except BadInput as refusal:
        assert str(refusal)
        return False
    except BaseException as error:  # a timeout too
        error.add_note(f"{name} was given {content!r:.3000}")
        raise
    return True


@pytest.mark.parametrize("name", PARSERS)
def test_every_sample_is_read_while_it_is_whole(tmp_path, name):
    for sample in PARSERS[name].samples:
        content = sample if isinstance(sample, str | bytes) else json.dumps(sample)
        PARSERS[name].read(content, tmp_path / "cart.log")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("settings", f"timezone = {'9' * 5000}"),
        ("settings", f"timezone = {'[' * 5000}"),
        ("runbooks", f"action = {'9' * 5000}"),
        ("quantities", "9" * 400),
    ],
    ids=range(4),
)
def test_what_once_crashed_is_refused(tmp_path, name, content):
    assert not is_read(name, content, tmp_path / "cart.log")


@pytest.mark.parametrize("name", PARSERS)
def test_damaged_input(tmp_path, name):
    chance, samples = random.Random(name), PARSERS[name].samples
    inputs = (damaged(samples[at % len(samples)], chance) for at in range(100 * TIMES))
    assert sum(is_read(name, one, tmp_path / "cart.log") for one in inputs) > 0


@pytest.mark.parametrize(
    "name", [name for name, one in PARSERS.items() if not isinstance(one.samples[0], bytes)]
)
def test_long_runs(tmp_path, name):
    """So long that a parser whose time grows with the square of it runs into the timeout."""
    chance = random.Random(name)
    for sample in chance.choices(PARSERS[name].samples, k=3 * TIMES):
        is_read(name, stretched(sample, chance, 400_000), tmp_path / "cart.log")
