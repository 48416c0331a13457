"""From linked items to groups of a bounded size."""
