"""The web server: the page, its data and the OpenAI-compatible endpoints. Needs the `web` extra."""
