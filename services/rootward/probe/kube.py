"""Get, describe, logs and events. Names are looked up by listing, which the collector may do."""

from collections.abc import Sequence
from http import HTTPStatus
from typing import NamedTuple

from rootward.adapters.kubernetes import Json
from rootward.adapters.kubernetes_readonly import ReadOnlyApi
from rootward.adapters.kubernetes_reads import PAGE_SIZE, path_of
from rootward.analysis.cluster.selectors import exactly, spelled_selector
from rootward.errors import Unavailable
from rootward.events.objects import AnyObject, KubeEvent, KubeService, Pod, Ref, Workload
from rootward.events.probes import KubeRead, KubeVerb
from rootward.formats.cluster import values as v
from rootward.formats.cluster.objects import NOT_NAMESPACED, typed
from rootward.probe.kube_logs import read_logs
from rootward.probe.kube_text import conditions_of, details_of, state_of
from rootward.probe.reading import Reading
from rootward.settings.model import Settings

_MAX_PAGES = 4
_MAX_EXPLAINED = 5
_WARNINGS_IN_SUMMARY = 3


class _Found(NamedTuple):
    object: AnyObject
    document: Json


class KubeReader:
    """For one step that `kube_checks.checked` gave. Raises Refused or Unavailable."""

    def __init__(self, api: ReadOnlyApi, settings: Settings) -> None:
        self._api, self._settings = api, settings
        self._gaps: list[str] = []

    def read(self, step: KubeRead) -> Reading:
        if step.verb is KubeVerb.EVENTS and not (step.name or step.selector):
            about = f"involvedObject.kind={step.kind}" if step.kind else ""
            return self._told(self._events(step.namespace, about, step.kind in NOT_NAMESPACED))
        named = f"metadata.name={step.name}" if step.name else ""
        found = self._list(step.kind, self._namespaces(step), named, step.selector)
        objects = [one.object for one in found]
        if step.verb is KubeVerb.EVENTS and step.name and not found:  # they outlive their object
            return self._told(self._events_of(Ref(step.kind, step.namespace, step.name), []))
        if not found and step.name:
            missing = f"{Ref(step.kind, step.namespace, step.name)} does not exist."
            return Reading(summary=[missing], status=HTTPStatus.NOT_FOUND.value)
        if not found:
            return Reading(summary=[f"No {step.kind} matches."])
        match step.verb:
            case KubeVerb.GET:
                lines = list(map(state_of, objects))
                if step.name:
                    details = [line for one in found for line in details_of(*one)]
                    return Reading(lines, details, self._gaps, objects=objects)
                return Reading([], lines, self._gaps, objects=objects)
            case KubeVerb.DESCRIBE:
                return self._describe(self._first(found))
            case KubeVerb.EVENTS:
                some = [one.object for one in self._first(found)]
                return self._told([e for o in some for e in self._events_of(o.ref, self._parts(o))])
            case KubeVerb.LOGS:
                owners = [] if step.kind == "Pod" else [one.object for one in self._first(found)]
                objects += [pod for one in owners for pod in self._selected(one, "Pod")]
                return read_logs(self._api, step, objects, self._gaps, self._settings)

    def _describe(self, found: Sequence[_Found]) -> Reading:
        summary, lines = list[str](), list[str]()
        for one, document in found:
            parts = self._parts(one)
            events = self._events_of(one.ref, parts)
            # Troubled pods first, since only so many lines are kept word for word.
            pods = sorted((part for part in parts if isinstance(part, Pod)), key=_is_ready)
            warnings = [event for event in events if event.warning][:_WARNINGS_IN_SUMMARY]
            first = [*pods[:1], *warnings]
            rest = [*pods[1:], *(event for event in events if event not in warnings)]
            summary += [state_of(one), *_without_namespace(first)]
            lines += _without_namespace(rest)
            lines += [*conditions_of(one), *details_of(one, document)]
        return Reading(summary, lines, self._gaps)

    def _told(self, events: list[KubeEvent]) -> Reading:
        return Reading([] if events else ["No events."], list(map(state_of, events)), self._gaps)

    def _first(self, found: list[_Found]) -> list[_Found]:
        if len(found) > _MAX_EXPLAINED:
            self._gaps.append(f"Read {_MAX_EXPLAINED} of {len(found)} objects; name one.")
        return found[:_MAX_EXPLAINED]

    def _parts(self, one: AnyObject) -> list[AnyObject]:
        """A pod that cannot be created is reported on the ReplicaSet."""
        sets = self._selected(one, "ReplicaSet") if one.ref.kind == "Deployment" else []
        return [*sets, *self._selected(one, "Pod")]

    def _selected(self, one: AnyObject, kind: str) -> list[AnyObject]:
        if not isinstance(one, Workload | KubeService) or not one.selector:
            return []
        selector = exactly(one.selector) if isinstance(one, KubeService) else one.selector
        found = self._list(kind, [one.ref.namespace], "", spelled_selector(selector))
        return [each.object for each in found]

    def _events_of(self, ref: Ref, parts: Sequence[AnyObject]) -> list[KubeEvent]:
        if not parts:
            about = f"involvedObject.kind={ref.kind},involvedObject.name={ref.name}"
            return self._events(ref.namespace, about, ref.kind in NOT_NAMESPACED)
        refs = {ref, *(part.ref for part in parts)}
        return [event for event in self._events(ref.namespace, "", False) if event.about in refs]

    def _events(self, namespace: str, about: str, is_of_cluster: bool) -> list[KubeEvent]:
        """Newest first. Those about nodes and the like are kept in the namespace default."""
        where = self._namespaces(KubeRead(KubeVerb.EVENTS, "Event", namespace))
        found = self._list("Event", ["default"] if is_of_cluster else where, about, "")
        events = (one.object for one in found if isinstance(one.object, KubeEvent))
        return sorted(events, key=lambda event: -event.last_ns)

    def _namespaces(self, step: KubeRead) -> Sequence[str]:
        if step.namespace or step.kind in NOT_NAMESPACED:
            return [step.namespace]
        return self._settings.kubernetes.namespaces or [""]

    def _list(self, kind: str, namespaces: Sequence[str], fields: str, labels: str) -> list[_Found]:
        found = []
        for namespace in namespaces:
            query = {"limit": str(PAGE_SIZE), "fieldSelector": fields, "labelSelector": labels}
            for _ in range(_MAX_PAGES):
                page = self._api.get(path_of(kind, namespace), query)
                if "items" not in page:  # taken for an empty list, it would deny that one exists
                    raise Unavailable(
                        f"{self._api.server} answers with something other than a list"
                    )
                documents = (item | {"kind": kind} for item in v.items(page, "items"))
                found += [_Found(one, each) for each in documents if (one := typed(each))]
                query["continue"] = v.text(page, "metadata.continue")
                if not query["continue"]:
                    break
            else:
                self._gaps.append(f"Read only {len(found)} of kind {kind}; narrow it down.")
        return found


def _without_namespace(objects: Sequence[AnyObject]) -> list[str]:
    return [state_of(one).replace(f" {one.ref.namespace}/", " ", 1) for one in objects]


def _is_ready(pod: Pod) -> bool:
    return bool(pod.statuses) and all(status.ready for status in pod.statuses)
