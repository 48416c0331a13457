"""A self-contained HTML page for exploring an index, or an answer drawn from it."""
