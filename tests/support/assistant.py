"""`rootward mcp` as an assistant has it: a child process behind the official client."""

import os
import sys
from contextlib import contextmanager
from functools import partial

from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

from tests.support.commands import COMMAND


class Assistant:
    def __init__(self, portal, client):
        self._portal, self.client = portal, client

    def tools(self):
        return self._portal.call(self.client.list_tools).tools

    def call(self, tool, arguments):
        """Whether it is an error, and its text."""
        result = self._portal.call(partial(self.client.call_tool, tool, arguments))
        (content,) = result.content
        return result.is_error, content.text

    def __call__(self, tool, **arguments):
        is_error, text = self.call(tool, arguments)
        assert not is_error, text
        return text

    def error(self, tool, **arguments):
        is_error, text = self.call(tool, arguments)
        assert is_error, text
        return text


@contextmanager
def assistant_of(url, token=""):
    environment = os.environ | ({"ROOTWARD_TOKEN": token} if token else {})
    arguments = [*COMMAND[1:], "mcp", "--url", url]
    client = Client(StdioServerParameters(command=sys.executable, args=arguments, env=environment))
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(client):
        yield Assistant(portal, client)
