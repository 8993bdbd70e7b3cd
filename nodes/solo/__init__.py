"""Streams of two outputs in which whoever speaks alone gets the microphone."""
