"""A Kafka user for each role, who may do what `rootward acls` prints and no more."""

import secrets
import shlex
from collections import defaultdict

from confluent_kafka import admin as kafka

from tests.support.commands import eventually, rootward


def bindings(script):
    """What kafka-acls.sh makes of each line."""
    for line in script.splitlines():
        if "--add" not in line:
            continue
        words, options = shlex.split(line.partition("--add")[2]), defaultdict(list)
        for option, value in zip(words[::2], words[1::2], strict=True):
            options[option].append(value)
        (pattern,) = options["--resource-pattern-type"] or ["literal"]
        (user,), (operation,) = options["--allow-principal"], options["--operation"]
        for kind in ("topic", "group"):
            for name in options[f"--{kind}"]:
                yield kafka.AclBinding(kind, name, pattern, user, "*", operation, "allow")


class Users:
    def __init__(self, plain, secure):
        self.prefix, self._secure = f"acl-{secrets.token_hex(4)}", secure
        self._password = secrets.token_hex(12)
        self.admin = kafka.AdminClient({"bootstrap.servers": plain.bootstrap_servers})
        self.granted = list(bindings(rootward("acls", environment=self.of("setup")).stdout))
        self.add(*{one.principal.removeprefix("User:") for one in self.granted})
        self.grant(self.granted)

    def add(self, *names):
        how = kafka.ScramCredentialInfo(kafka.ScramMechanism.SCRAM_SHA_256, 4096)
        users = [
            kafka.UserScramCredentialUpsertion(name, how, self._password.encode()) for name in names
        ]
        for reply in self.admin.alter_user_scram_credentials(users).values():
            reply.result()

    def of(self, role):
        return {
            "ROOTWARD_KAFKA_BOOTSTRAP_SERVERS": self._secure.bootstrap_servers,
            "ROOTWARD_KAFKA_PREFIX": self.prefix,
            "ROOTWARD_KAFKA_PARTITIONS": "1",
            "ROOTWARD_KAFKA_TLS": "true",
            "ROOTWARD_KAFKA_CA_FILE": str(self._secure.ca_file),
            "ROOTWARD_KAFKA_SASL_MECHANISM": "SCRAM-SHA-256",
            "ROOTWARD_KAFKA_SASL_USERNAME": f"{self.prefix}-{role}",
            "ROOTWARD_KAFKA_SASL_PASSWORD": self._password,
        }

    def grant(self, wanted):
        for reply in self.admin.create_acls(wanted).values():
            reply.result()
        everything = kafka.AclBindingFilter("any", None, "any", None, None, "any", "any")
        eventually(lambda: set(wanted) <= set(self.admin.describe_acls(everything).result()))

    def groups(self):
        found = (one.group_id for one in self.admin.list_consumer_groups().result().valid)
        return {name for name in found if name.startswith(self.prefix)}
