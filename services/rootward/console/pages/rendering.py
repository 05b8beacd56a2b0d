"""Fills the templates. Every value is escaped, and its control characters are spelled out."""

from base64 import b64encode
from collections.abc import Sequence
from functools import cache
from hashlib import sha256
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from rootward.console.pages import chart_layout, words
from rootward.console.pages.map_layout import fault_path, lay_out
from rootward.console.pages.timeline import changes_of, timeline
from rootward.console.pages.words import Json
from rootward.texts import counted

_PACKAGE = "rootward.console.pages"
_FILTERS = (
    *(words.between, words.clock, counted, words.duration, words.entity, words.moment),
    *(words.quantity, words.segment, words.sentence, words.stage, words.status, words.verdict),
)
_FUNCTIONS = (changes_of, chart_layout.plot, fault_path, lay_out, timeline, words.link)


@cache
def static_files() -> dict[str, bytes]:
    return {one.name: one.read_bytes() for one in (files(_PACKAGE) / "static").iterdir()}


def fingerprint(value: object) -> str:
    return sha256(ascii(value).encode()).hexdigest()[:12]


@cache
def asset(name: str) -> str:
    """Its address changes with its content, so browsers can keep it for good."""
    return f"/static/{name}?v={fingerprint(static_files()[name])}"


def worst_first(findings: Sequence[Json]) -> list[Json]:
    """Otherwise they stay in order of first appearance."""
    ranks = {"fatal": 0, "error": 0, "change": 1, "warning": 2, "metric": 3}
    return sorted(findings, key=lambda one: ranks.get(one["kind"], ranks.get(one["level"], 4)))


def _shown(value: object) -> object:
    return words.visible(value) if type(value) is str else value


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(_PACKAGE),
        autoescape=True,
        finalize=_shown,
        undefined=StrictUndefined,
        lstrip_blocks=True,
    )
    environment.filters.update({one.__name__: one for one in (*_FILTERS, fingerprint)})
    environment.globals.update({one.__name__: one for one in (*_FUNCTIONS, asset, worst_first)})
    environment.globals["frames"] = chart_layout
    environment.tests["web_address"] = words.is_web_address
    return environment


def render(template: str, **values: object) -> str:
    return _environment().get_template(template).render(values)


def report(incidents: Sequence[Json], sources: Sequence[str]) -> str:
    """One page that needs no server. Each log finding brings its raw `lines`."""
    style = b"".join(static_files()[name] for name in ("console.css", "figures.css"))
    style = style.replace(b"\r\n", b"\n")  # as a browser does before it checks the digest
    return render(
        "report.html",
        incidents=incidents,
        sources=sources,
        style=Markup(style.decode()),
        style_digest=b64encode(sha256(style).digest()).decode(),
    )
