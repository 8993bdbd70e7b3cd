"""Nodes that judge which separated outputs are people."""
