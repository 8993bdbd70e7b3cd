"""What is done to finished talkers: muting, the background, and their images at every microphone."""
