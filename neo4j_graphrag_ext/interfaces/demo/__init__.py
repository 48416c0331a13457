"""A first run that needs no server and no key."""
