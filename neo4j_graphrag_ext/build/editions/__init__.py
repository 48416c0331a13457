"""One version of an index in memory, from the last one to the next. No I/O but loading reports."""
