"""Nodes that run a neural network from an ONNX file."""
