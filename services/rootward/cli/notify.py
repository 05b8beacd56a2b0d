"""rootward notify-test"""

import os
from argparse import Namespace

from rootward.errors import BadInput
from rootward.notifier.integrations import send_tests
from rootward.settings.load import load


def send_test(options: Namespace) -> int:
    settings, status = load(os.environ).notify, 0
    if not settings.all_receivers():
        raise BadInput(
            "no receiver is set; set ROOTWARD_NOTIFY_SLACK_URL, or another that"
            " `rootward config` lists under [notify]"
        )
    for name, failure in send_tests(settings):
        print(f"{name}: not delivered: {failure}" if failure else f"{name}: delivered", flush=True)
        status |= failure is not None
    return status
