"""rootward demo"""

from argparse import Namespace

from rootward.cli.incident_view import print_incident
from rootward.demo import story


def run(options: Namespace) -> int:
    return story.run(keep=options.keep, fault=options.fault, port=options.port, show=print_incident)
