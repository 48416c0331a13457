"""A first hour with a graph of your own: `init` and `check`."""
