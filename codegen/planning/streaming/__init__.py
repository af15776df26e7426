"""Derives the programs that take a sequence chunk by chunk.

Each streamed tensor has a pace: the input frames that each of its frames waits for. In a
step it holds only its new frames, under the dim of that pace. So a per-frame layer needs no
change, and a layer that looks along the sequence gets its earlier frames from the state.
"""
