"""Which API server to talk to, and as whom. Loading reads files and contacts no cluster."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kubernetes.client import Configuration
from kubernetes.config import ConfigException, incluster_config, kube_config
from yaml import YAMLError

from rootward.errors import BadInput

_OWN_NAMESPACE = Path(incluster_config.SERVICE_TOKEN_FILENAME).with_name("namespace")
# The client checks little of a kubeconfig's shape, so a wrong one fails in any of these ways.
_MALFORMED = (YAMLError, ValueError, TypeError, KeyError, AttributeError)
_client: Any = kube_config  # which has no annotations


@dataclass(frozen=True)
class Identity:
    """`namespace` is the context's or the pod's own."""

    configuration: Configuration
    namespace: str


def load_identity(kubeconfig: Path | None, context: str) -> Identity:
    """From `kubeconfig`, else the pod's own, else kubectl's. Raises BadInput. Writes nothing."""
    if kubeconfig:
        return _from_files(str(kubeconfig), context)
    if not context and has_pod_identity():
        return _of_pod()
    return _from_files(os.environ.get("KUBECONFIG") or "~/.kube/config", context)


def has_pod_identity() -> bool:
    in_pod = bool(os.environ.get(incluster_config.SERVICE_HOST_ENV_NAME))
    return in_pod and Path(incluster_config.SERVICE_TOKEN_FILENAME).exists()


def _of_pod() -> Identity:
    configuration, namespace = Configuration(), "default"
    load: Any = incluster_config.load_incluster_config
    try:
        load(configuration)
    except (ConfigException, OSError) as error:
        raise BadInput(
            f"cannot use this pod's ServiceAccount: {error}; set kubernetes.kubeconfig instead"
        ) from error
    with suppress(OSError):
        namespace = _OWN_NAMESPACE.read_text().strip()
    return Identity(configuration, namespace)


def _from_files(paths: str, context: str) -> Identity:
    try:
        return _load(paths, context)
    except OSError as error:
        name = error.filename or paths
        raise BadInput(f"cannot read {name}: {error.strerror}") from error
    except ConfigException as error:
        # Its messages may go on to quote a whole entry, credentials included.
        reason = str(error).partition("{")[0].rstrip("/ ")
        raise BadInput(f"cannot use the kubeconfig {paths}: {reason}") from None
    except _MALFORMED:
        raise BadInput(f"{paths} is not a kubeconfig; check it with kubectl config view") from None


def _load(paths: str, context: str) -> Identity:
    files = _client.KubeConfigMerger(paths)
    if files.config is None:
        raise BadInput(
            f"there is no kubeconfig at {paths}; name one in kubernetes.kubeconfig or KUBECONFIG"
        )
    # Of several files kubectl obeys the first that names one, and the client the last.
    current = (one.get("current-context") for one in files.config_files.values())
    context = context or next(filter(None, current), "")
    known = [one["name"] for one in files.config.value["contexts"]]
    if context not in known:
        problem = f"has no context {context!r}" if context else "names no current context"
        choice = f"set kubernetes.context or --context to one of {', '.join(known)}"
        raise BadInput(f"{paths} {problem}; {choice if known else 'add one with kubectl config'}")
    loader = _client.KubeConfigLoader(files.config, context, config_base_path=None)
    configuration = Configuration()
    configuration.host = ""  # or a cluster without a server would mean localhost
    loader.load_and_set(configuration)
    if not configuration.host.startswith(("https://", "http://")):
        raise BadInput(f"the context {context!r} of {paths} names no server's https:// address")
    return Identity(configuration, loader.current_context["context"].get("namespace") or "default")
