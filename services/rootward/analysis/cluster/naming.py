"""The name under which a workload's telemetry arrives, and so the name under which it is blamed."""

import re

from rootward.events.objects import PodSpec

_IN_ATTRIBUTES = re.compile(r"(?:^|,)\s*service\.name=([^,]+)")


def declared_service(spec: PodSpec) -> str:
    """What the OpenTelemetry SDK is told to call it. Empty if nothing, or only a reference."""
    for container in spec.containers:
        match = _IN_ATTRIBUTES.search(container.env.get("OTEL_RESOURCE_ATTRIBUTES", ""))
        name = container.env.get("OTEL_SERVICE_NAME") or (match[1] if match else "")
        if name and "$(" not in name:
            return name.strip()
    return ""
