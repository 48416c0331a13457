"""From a planned tree to a report on each community, bottom-up."""
