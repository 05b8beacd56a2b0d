"""How often a long-lived process looks for cycles."""

import gc


def collect_sparingly() -> None:
    """Call it once all is loaded. A batch makes thousands of rows, and so would set it off."""
    gc.freeze()
    gc.set_threshold(20_000)
