"""Kafka's consumer groups."""

from confluent_kafka.admin import AdminClient


def members(kafka, group):
    admin = AdminClient({"bootstrap.servers": kafka.bootstrap_servers})
    (reply,) = admin.describe_consumer_groups([group]).values()
    return [] if reply.exception() else reply.result().members


def is_shared_by(kafka, group, count):
    """Whether so many workers each have some partitions."""
    found = members(kafka, group)
    return len(found) == count and all(one.assignment.topic_partitions for one in found)
