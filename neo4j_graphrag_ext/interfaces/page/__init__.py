"""The one front end of `serve` and `explore`, and the data that it shows."""
