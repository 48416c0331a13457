"""Ways into an index from other tools. Each module needs the extra that it names."""
