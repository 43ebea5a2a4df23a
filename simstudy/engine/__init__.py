"""Cells, blocks, workers and checkpoints."""
