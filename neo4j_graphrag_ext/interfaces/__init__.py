"""The ways in: the command, the web page, MCP, and a first hour's `demo`, `init` and `check`."""
