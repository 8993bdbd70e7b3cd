"""Who speaks when: voice activity by level, turns, and samples of the speech in a recording."""
