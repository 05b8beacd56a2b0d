"""Splits headers such as cart-service_cpu_usage into whose series it is and what it measures."""

import re
from collections import defaultdict
from collections.abc import Sequence

_SEPARATOR = re.compile(r"(?<=[^\W_])[-_.:/]+(?=[^\W_])")
_SPACE = re.compile(r"(?<=[^\W_])(?::| -)? (?=[^\W_])")
_MEASURE = re.compile(
    r"cpu|mem|memory|rss|heap|gc|jvm|disk|diskio|fs|io|net|network|tcp|sockets?|http|grpc|rpc|istio"
    r"|container|process|system|node|pod|lat|latency|duration|response|errors?|success|failure"
    r"|req|requests?|[rqt]ps|throughput|workload|load|restarts?|threads?|connections?|bytes"
    r"|usage|rate|count|total|avg|average|mean|min|max|free|used|active|open|idle|swap"
    r"|p\d\d+(?:latency)?",
    re.IGNORECASE,
)
_PEERS_COMPARED = 30


def split_names(names: Sequence[str]) -> list[tuple[str, str]]:
    """(entity, metric) for each name; the entity is empty where the name has none."""
    splits = _split(names, _SEPARATOR)
    if not any(entity for entity, _ in splits):
        # A space mostly stands within a name, as in "Physical Memory". Only a whole grid says no.
        spaced = _split(names, _SPACE)
        entities, metrics = ({one[side] for one in spaced} for side in (0, 1))
        is_grid = len(entities) * len(metrics) == len(names)
        if is_grid and all(entities) and min(len(entities), len(metrics)) > 1:
            return spaced
    return splits


def _split(names: Sequence[str], between: re.Pattern[str]) -> list[tuple[str, str]]:
    """Entities mostly have the same metrics, so the right cuts arrange the header into a grid.

    If a-x, a-y and b-x exist, so does b-y. The cut that is a corner of the most such rectangles
    wins. Usual metric words decide only what the header leaves open.
    """
    cuts = [_cuts(name, between) for name in names]
    metrics_of: dict[str, set[str]] = defaultdict(set)
    entities_of: dict[str, list[str]] = defaultdict(list)
    for options in cuts:
        for entity, _, metric in options:
            metrics_of[entity].add(metric)
            entities_of[metric].append(entity)

    def merit(cut: tuple[str, str, str]) -> tuple[float, ...]:
        entity, separator, metric = cut
        peers = [peer for peer in entities_of[metric][:_PEERS_COMPARED] if peer != entity]
        shared = sum(len(metrics_of[entity] & metrics_of[peer]) - 1 for peer in peers)
        rectangles = shared * (len(entities_of[metric]) - 1) / max(len(peers), 1)
        measures = _begins_with_measure(metric)
        is_shared = len(metrics_of[entity]) > 1
        length = len(metric if measures else entity)
        return rectangles, measures, is_shared, separator not in entity, length

    result = []
    for name, options in zip(names, cuts, strict=True):
        supported = [
            (entity, separator, metric)
            for entity, separator, metric in options
            if _begins_with_measure(metric) or len(entities_of[metric]) > 1
        ]
        entity, _, metric = max(supported, key=merit, default=("", "", name))
        result.append((entity, metric))
    # What is left may be a metric that only one entity has.
    entities = {entity for entity, _ in result}
    return [
        next(((e, m) for e, _, m in reversed(options) if e in entities), split)
        if not split[0]
        else split
        for split, options in zip(result, cuts, strict=True)
    ]


def _cuts(name: str, between: re.Pattern[str]) -> list[tuple[str, str, str]]:
    """Not after metric words alone: cpu_user and cpu_system are not two metrics of "cpu"."""
    cuts = [(name[: at.start()], at[0], name[at.end() :]) for at in between.finditer(name[:200])]
    return [cut for cut in cuts if not all(map(_MEASURE.fullmatch, _SEPARATOR.split(cut[0])))]


def _begins_with_measure(metric: str) -> bool:
    return bool(_MEASURE.fullmatch(_SEPARATOR.split(metric, maxsplit=1)[0]))
