"""rootward acls, and rootward topics"""

import os
import shlex
from argparse import Namespace
from contextlib import closing

from rootward.errors import BadInput
from rootward.events.topics import Topic
from rootward.runtime.permissions import ROLES, Grant, grants
from rootward.settings.load import load

_ROLE = "{role}"


def acls(options: Namespace) -> None:
    """Prints a shell script, whose own arguments go on to each call. Contacts no server."""
    prefix, roles = load(os.environ).kafka.prefix, options.roles or ROLES
    if unknown := [role for role in roles if role not in ROLES]:
        raise BadInput(f"{unknown[0]!r} is not a role; choose from {', '.join(ROLES)}")
    user = options.user or f"{prefix}-{_ROLE}"
    print("# Run it as: sh THIS_FILE --bootstrap-server HOST:PORT --command-config ADMIN_FILE")
    print("set -e")
    for role in roles:
        print(f"\n# {role}")
        for grant in grants(role, prefix):
            arguments = _arguments(user.replace(_ROLE, role), grant)
            print('"${KAFKA_ACLS:-kafka-acls.sh}" "$@"', shlex.join(arguments))


def _arguments(user: str, grant: Grant) -> list[str]:
    arguments = ["--add", "--allow-principal", f"User:{user}", "--operation", grant.operation]
    if grant.prefixed:
        arguments += ["--resource-pattern-type", "prefixed"]
    for option, names in (("--topic", grant.topics), ("--group", grant.groups)):
        arguments += (word for name in names for word in (option, name))
    return arguments


def topics(options: Namespace) -> None:
    from rootward.adapters.kafka import KafkaBus
    from rootward.adapters.kafka_config import topic_name

    settings = load(os.environ)
    with closing(KafkaBus(settings)) as bus:
        rows = [(topic_name(settings.kafka, topic), bus.partitions(topic)) for topic in Topic]
    width = max(len(name) for name, _ in rows)
    print(f"{'TOPIC':{width}}  PARTITIONS")
    for name, partitions in rows:
        print(f"{name:{width}}  {partitions}")
