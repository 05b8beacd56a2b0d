"""The doctor's findings, without the cost of starting a process."""

from rootward.doctor.choosing import checks_for
from rootward.doctor.examining import examine
from rootward.settings.load import load


def finding(name, environment, service=None, url=None):
    """Runs that one check, and gives `verdict: message`."""
    checks = [one for one in checks_for(load(environment), service, url) if one.name == name]
    ((_, result),) = examine(checks)
    return f"{result.verdict}: {result.message}"
