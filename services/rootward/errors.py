"""The failures that are expected, and so are shown as one message instead of a traceback."""


class RootwardError(Exception):
    """The message names the cause and the remedy."""

    exit_status = 2


class BadInput(RootwardError):
    """A file, request, argument or setting cannot be used. Trying again will not help."""


class TooLarge(BadInput):
    """Input is past one of the documented limits."""


class Unavailable(RootwardError):
    """A server or the disk cannot do the work now. Trying again later may help."""

    exit_status = 1


class IncompatibleData(RootwardError):
    """Stored data is in a format that this version cannot open."""


class NotDone(RootwardError):
    """A call failed, and certainly had no effect."""


class OutcomeUnknown(RootwardError):
    """A call failed, and may have had its effect all the same, or a part of it."""
