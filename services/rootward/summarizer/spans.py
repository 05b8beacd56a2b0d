"""Counts requests, operations and calls."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rootward.analysis.groups import Mask
from rootward.analysis.histogram import bucket_of
from rootward.analysis.masking import log_pattern
from rootward.analysis.traces import Join
from rootward.events.telemetry import SpanStatus
from rootward.events.windows import Measure
from rootward.summarizer.sheet import Ledger, Sheet, Words

_MOST_SITES = 20  # in one span; later ones are loops


def count_spans(sheet: Sheet, ledger: Ledger, join: Join, operation: Words) -> None:
    spans = join.spans
    instance, peer = sheet.words(spans, spans.instance), sheet.words(spans, spans.peer)
    message = sheet.words(spans, spans.message, log_pattern)
    site = _call_sites(sheet, join, operation)

    def count(measure: Measure, which: Mask, **columns: NDArray[Any]) -> None:
        rows = np.flatnonzero(which)
        sheet.count(measure, ledger, rows, **{name: one[rows] for name, one in columns.items()})

    duration, request = bucket_of(join.duration), join.is_request
    count(Measure.REQUEST, request, subject=operation, bucket=duration)
    count(Measure.ROOT_REQUEST, request & (spans.parent_id == 0))
    count(Measure.FAILED_REQUEST, request & join.failed)
    count(Measure.UNKNOWN_REQUEST, request & (spans.status == SpanStatus.UNKNOWN))

    work = ~join.is_answered_call & ~join.is_unanswered_call
    where = {"subject": operation, "instance": instance}
    count(Measure.OPERATION, work, **where)
    own = work & join.failed & (join.count_children(join.failed[join.child]) == 0)
    leaf_site = np.where(join.count_children() == 0, site, 0)
    count(Measure.OWN_ERROR, own, detail=message, then=leaf_site, **where)
    count(Measure.SELF_TIME, join.has_self_time, bucket=bucket_of(join.self_time()), **where)

    unanswered = join.is_unanswered_call
    count(Measure.CALL, unanswered, detail=peer, bucket=duration)
    count(Measure.LOST_CALL, unanswered & join.failed, detail=peer, then=message)

    caller, callee = join.parent[join.remote], join.child[join.remote]
    name = ledger.service[callee]
    to = {"subject": name, "detail": peer[caller]}
    sheet.count(Measure.CALL, ledger, caller, then=site[caller], bucket=duration[callee], **to)

    paired = join.is_answered_call[caller]
    client, server, name = caller[paired], callee[paired], name[paired]
    gap = bucket_of(join.duration[client] - join.duration[server])
    sheet.count(Measure.GAP, ledger, client, subject=name, instance=instance[server], bucket=gap)
    lost = join.failed[client] & ~join.failed[server]
    rows = client[lost]
    to = {"subject": name[lost], "detail": peer[rows]}
    sheet.count(Measure.LOST_CALL, ledger, rows, then=message[rows], **to)


def _call_sites(sheet: Sheet, join: Join, operation: Words) -> Words:
    """Names a span with no peer by its place in its parent, where the same call tends to be."""
    child, parent, earlier = join.call_sites()
    wanted = (join.spans.peer[child] == 0) & (join.failed | join.is_answered_call)[child]
    wanted &= earlier < _MOST_SITES
    child, parent = child[wanted], parent[wanted]
    numbers = np.array([sheet.word(f"#{number}") for number in range(_MOST_SITES)], np.uint32)
    site = np.zeros(len(join.spans), np.uint32)
    site[child] = sheet.joined(
        sheet.joined(operation[parent], numbers[earlier[wanted]]), operation[child]
    )
    return site
