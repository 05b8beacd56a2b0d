"""The kinds of receiver. Each makes one try, and says only whether another could help."""

import secrets
import time
from collections.abc import Iterator

from rootward.adapters.http_delivery import Undelivered
from rootward.notifier import grafana, slack, webhook
from rootward.notifier.state import Notice
from rootward.settings.notify import NotifySettings, Receiver

_KINDS = {"slack": slack.deliver, "webhook": webhook.deliver, "grafana": grafana.deliver}


def attempt(notice: Notice, receiver: Receiver, settings: NotifySettings) -> Undelivered | None:
    """Blocks. None if it was delivered."""
    try:
        _KINDS[receiver.kind](notice, receiver, settings)
    except Undelivered as error:
        return error
    except Exception as error:  # whose message might hold the url
        reason = f"sending raised {type(error).__name__}; check the proxy and SSL_CERT variables"
        return Undelivered(reason, retry=True, may_have_arrived=True)
    return None


def send_tests(settings: NotifySettings) -> Iterator[tuple[str, Undelivered | None]]:
    """Sends each receiver a test message, once. Yields its name, and what went wrong or None."""
    for name, receiver in settings.all_receivers().items():
        notice = Notice(f"msg_{secrets.token_hex(12)}", time.time_ns(), [])
        yield name, attempt(notice, receiver, settings)
