"""Reads a line in kubectl's form as a KubeRead. Only what is known to be harmless is understood."""

import re
import shlex

from rootward.events.probes import KubeRead, KubeVerb
from rootward.formats.text import quoted
from rootward.probe.reading import NotAllowed

_MAX_CHARACTERS = 2000
_SHELL = {
    r"\$\(|`": "command substitution",
    r"&|;|\|\||[\n\r]": "a compound command",
    r"\|": "a pipe",
    r"[<>]": "redirection",
    r"\$": "a variable",
}
_WITH_VALUE = {
    **dict.fromkeys(("-n", "--namespace"), "namespace"),
    **dict.fromkeys(("-l", "--selector"), "selector"),
    **dict.fromkeys(("-c", "--container"), "container"),
    **dict.fromkeys(("-o", "--output"), "output"),
    "--for": "for",
    # A result has one form, order and length, so these are accepted and change nothing.
    **dict.fromkeys(("--tail", "--sort-by"), ""),
}
_SWITCHES = {
    **dict.fromkeys(("-p", "--previous"), "previous"),
    **dict.fromkeys(("-A", "--all-namespaces"), "everywhere"),
    **dict.fromkeys(("--all-containers", "--timestamps", "--show-labels", "--no-headers"), ""),
}
_WHY_NOT = {
    flag: why
    for why, flags in {
        "would change the server or the identity": "-s --server --token --kubeconfig --context"
        " --cluster --user --username --password --as --as-group --as-uid --client-key"
        " --client-certificate --certificate-authority --insecure-skip-tls-verify",
        "would reach any path of the API": "--raw",
        "is interactive": "-i -t -it -ti --stdin --tty -tty",
        "reads a file or standard input, or never ends": "-f --filename -k --kustomize --follow"
        " -w --watch --watch-only",
    }.items()
    for flag in flags.split()
}
_OUTPUTS = ("wide", "yaml", "json", "name")


def parse(text: str) -> KubeRead:
    """Raises NotAllowed. The result has yet to pass `kube_checks.checked`."""
    words = _words(text.strip())
    given, (verb, *rest) = _flags(words[1:] if words[:1] == ["kubectl"] else words)
    if given.get("output", "wide") not in _OUTPUTS:
        raise NotAllowed(f"-o takes only {', '.join(_OUTPUTS)}")
    if "for" in given:
        rest.append(given["for"])
    kind, name = _subject(KubeVerb(verb), rest)
    selector = given.get("selector", "")
    if kind.lower() in ("ep", "endpoints"):  # a Service's addresses are in its slices
        of_service = name and f"kubernetes.io/service-name={name}"
        kind, name, selector = "EndpointSlice", "", ",".join(filter(None, (of_service, selector)))
    return KubeRead(
        KubeVerb(verb),
        kind,
        "" if given.get("everywhere") == "true" else given.get("namespace", ""),
        name,
        selector,
        given.get("container", ""),
        given.get("previous") == "true",
    )


def _words(text: str) -> list[str]:
    if len(text) > _MAX_CHARACTERS:
        raise NotAllowed(f"a command may have at most {_MAX_CHARACTERS} characters")
    for pattern, what in _SHELL.items():
        if re.search(pattern, text):
            raise NotAllowed(f"there is no shell, so {what} is not allowed; give one plain command")
    try:
        return shlex.split(text)
    except ValueError as error:
        raise NotAllowed(f"the command cannot be read: {str(error).lower()}") from None


def _flags(words: list[str]) -> tuple[dict[str, str], list[str]]:
    """Their values by meaning, and the other words, of which the first is an allowed verb."""
    given, others, left = {}, list[str](), iter(words)
    for word in left:
        flag, equals, value = word.partition("=")
        if flag not in _WHY_NOT and flag not in _WITH_VALUE and word[:2] in _WITH_VALUE:
            flag, equals, value = word[:2], "=", word[2:]  # as in -oyaml
        if not word.startswith("-"):
            others.append(word)
            _check_verb(others[0])
        elif flag in _WITH_VALUE:
            given[_WITH_VALUE[flag]] = value = value if equals else next(left, "")
            if not value:
                raise NotAllowed(f"{flag} needs a value")
        elif flag in _SWITCHES and (not equals or value in ("true", "false")):
            given[_SWITCHES[flag]] = value or "true"
        else:
            known = "is not understood; use -n, -A, -l, -c, -o, --previous or --for"
            raise NotAllowed(f"the flag {quoted(flag)} {_WHY_NOT.get(flag, known)}")
    _check_verb(others[0] if others else "")
    return given, others


def _check_verb(verb: str) -> None:
    if verb not in list(KubeVerb):
        raise NotAllowed(f"the probe only reads, with {', '.join(KubeVerb)}; not {quoted(verb)}")


def _subject(verb: KubeVerb, words: list[str]) -> tuple[str, str]:
    match words:
        case [] if verb in (KubeVerb.LOGS, KubeVerb.EVENTS):
            return "", ""
        case [both] if "/" in both:
            kind, _, name = both.partition("/")
            return kind, name
        case [name] if verb is KubeVerb.LOGS:
            return "Pod", name
        case [kind]:
            return kind, ""
        case [kind, name] if verb is not KubeVerb.LOGS:
            return kind, name
    raise NotAllowed(f"{verb} takes one subject, such as pod/NAME; give a step for each")
