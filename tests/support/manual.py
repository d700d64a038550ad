"""The examples in docs/, for tests to run."""

import re

from tests.support.stack import ROOT


def example(page, containing):
    """The one block of code in the page that has this text."""
    blocks = re.findall(r"^ *```\w+\n(.*?)^ *```", (ROOT / "docs" / page).read_text(), re.DOTALL | re.MULTILINE)
    (block,) = [block for block in blocks if containing in block]
    return block
