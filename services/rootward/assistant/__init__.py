"""The MCP server for coding assistants: a client of the API that can only read."""
