"""Acoustic echo cancellation: taking what a loudspeaker played out of the microphones."""
