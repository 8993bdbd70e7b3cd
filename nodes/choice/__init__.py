"""Nodes that pick among a graph's alternatives."""
