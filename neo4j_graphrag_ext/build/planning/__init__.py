"""From records and the last plan to the tree of communities. Pure, given GDS's answers."""
