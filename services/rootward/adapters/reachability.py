"""Finds the step at which a connection fails: the name, the port, or TLS. It sends no request."""

import socket
import ssl
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

from rootward.addresses import is_loopback

_TIMEOUT_S = 4
_CONTAINER_MARKS = ("/.dockerenv", "/run/.containerenv", "/var/run/secrets/kubernetes.io")


class Address(NamedTuple):
    host: str
    port: int
    tls: bool

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def address_of(url: str) -> Address | None:
    """None if it is no HTTP URL, or if a proxy may be the only way there."""
    try:
        parts = urlsplit(url)
        host, port = parts.hostname, parts.port or {"http": 80, "https": 443}[parts.scheme]
    except (KeyError, ValueError):
        return None
    if not host:
        return None
    return None if proxy_for(parts.scheme, host) else Address(host, port, parts.scheme == "https")


def proxy_for(scheme: str, host: str) -> str | None:
    """As the environment sets it. SOCKS is not spoken."""
    proxy = getproxies().get(scheme) or getproxies().get("all")
    if not proxy or proxy.startswith("socks") or is_loopback(host) or proxy_bypass(host):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def why_unreachable(address: Address) -> str | None:
    """None if something accepts connections there."""
    try:
        socket.create_connection(address[:2], _TIMEOUT_S).close()
    except (socket.gaierror, UnicodeError):
        return f"the name {address.host} is not found in DNS from here"
    except ConnectionRefusedError:
        is_inside = is_loopback(address.host) and any(Path(at).exists() for at in _CONTAINER_MARKS)
        hint = " (in a container, that is the container itself)" if is_inside else ""
        return f"nothing listens on {address}{hint}"
    except TimeoutError:
        return f"{address} does not answer within {_TIMEOUT_S} s, as when a firewall drops packets"
    except OSError as error:
        return f"{address} cannot be reached: {error.strerror}"
    return None


def speaks_tls(address: Address) -> bool | None:
    """None if it does not tell. Whether its certificate is trusted is for the real client."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    with suppress(OSError), socket.create_connection(address[:2], _TIMEOUT_S) as connection:
        try:
            context.wrap_socket(connection, server_hostname=address.host).close()
        except (ssl.SSLEOFError, ConnectionResetError):  # a plain Kafka listener hangs up
            return False
        except ssl.SSLError as error:
            return "ALERT" in (error.reason or "")
        return True
    return None
