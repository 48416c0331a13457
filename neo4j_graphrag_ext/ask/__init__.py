"""A question: select what to read, map it to points, and reduce those to a cited answer."""
