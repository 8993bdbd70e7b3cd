"""Speech enhancement for a live stream: one clean channel, less the noise and what a canceller left of the echo."""
