"""What each service may do in Kafka. tests/deploy/test_running.py runs them all with no more."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from rootward.events.topics import Topic

SETUP = "setup"


@dataclass(frozen=True)
class Needs:
    groups: Mapping[str, Topic] = field(default_factory=dict)  # each with the topic that it reads
    writes: tuple[Topic, ...] = ()
    keeps: tuple[Topic, ...] = ()  # read whole, and written
    consults: tuple[Topic, ...] = ()  # only read whole


class Grant(NamedTuple):
    """One operation on some topics and groups. With `prefixed`, on all whose names begin so."""

    operation: str
    topics: list[str]
    groups: list[str]
    prefixed: bool = False


_SENT = (Topic.TELEMETRY, Topic.OBSERVATIONS)
# Whoever asked for a probe, or has to learn what a plan or a model came to, reads one of these.
_AGENTS = (Topic.INCIDENTS, Topic.OBSERVATIONS, Topic.ACTIONS, Topic.CONSULTATIONS)

NEEDS = {
    "gateway": Needs(writes=_SENT, keeps=(Topic.STATUS,)),
    "collector": Needs(writes=_SENT, keeps=(Topic.STATUS,)),
    "summarizer": Needs(
        {"summarizer": Topic.TELEMETRY},
        (Topic.SUMMARIES, Topic.DEAD_LETTERS),
        (Topic.SUMMARIZER_STATE,),
    ),
    "detector": Needs(
        {"detector": Topic.SUMMARIES},
        (Topic.OBSERVATIONS, Topic.DEAD_LETTERS),
        (Topic.DETECTOR_STATE,),
    ),
    "compressor": Needs(
        {"compressor": Topic.TELEMETRY, "narrator": Topic.INCIDENTS},
        (Topic.CONTEXTS, Topic.INCIDENTS, Topic.DEAD_LETTERS),
        (Topic.COMPRESSOR_STATE,),
    ),
    "indexer": Needs(
        {
            "indexer": Topic.TELEMETRY,
            "incident-indexer": Topic.INCIDENTS,
            "context-indexer": Topic.CONTEXTS,
            "figure-indexer": Topic.FIGURES,
        },
        (Topic.DEAD_LETTERS,),
    ),
    "observer": Needs(
        {"observer": Topic.OBSERVATIONS, "consultant": Topic.CONSULTATIONS},
        (*_AGENTS, Topic.PROBES, Topic.FIGURES, Topic.DEAD_LETTERS),
        (Topic.OBSERVER_STATE,),
    ),
    "probe": Needs({"probe": Topic.PROBES}, (*_AGENTS, Topic.DEAD_LETTERS)),
    "executor": Needs(
        {"executor": Topic.ACTIONS},
        (Topic.INCIDENTS, Topic.OBSERVATIONS, Topic.PROBES, Topic.STATUS, Topic.DEAD_LETTERS),
        (Topic.EXECUTOR_STATE,),
    ),
    # It sends dead letters again, each to the topic that it came from.
    "console": Needs(
        writes=tuple(topic for topic in Topic if not topic.compacted),
        keeps=(Topic.DEAD_LETTERS,),
        consults=(Topic.STATUS,),
    ),
    "notifier": Needs({"notifier": Topic.INCIDENTS}, keeps=(Topic.NOTIFIER_STATE,)),
    "replay": Needs(writes=_SENT),
}
ROLES = (SETUP, *NEEDS)


def grants(role: str, prefix: str) -> Iterator[Grant]:
    everything = [f"{prefix}."]
    # Each process checks how every topic is partitioned, and some ask how far a group has read.
    yield Grant("Describe", everything, everything, prefixed=True)
    if role == SETUP:
        yield Grant("Create", everything, [], prefixed=True)
        # Kafka does not let a producer start whose user may write nowhere.
        yield Grant("Write", [f"{prefix}.{Topic.SCHEMAS.value}"], [])
        return

    def named(*topics: Topic) -> list[str]:
        return sorted({f"{prefix}.{topic.value}" for topic in topics})

    needs = NEEDS[role]
    groups = sorted(f"{prefix}.{group}" for group in needs.groups)
    read = named(Topic.SCHEMAS, *needs.groups.values(), *needs.keeps, *needs.consults)
    yield Grant("Read", read, groups)
    yield Grant("Write", named(Topic.SCHEMAS, *needs.writes, *needs.keeps), [])
