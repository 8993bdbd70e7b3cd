"""The studio: one page on which a graph, its cost and its sound stay in step. Only its command imports it."""
