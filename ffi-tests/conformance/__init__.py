"""Replays PyTorch's own operator samples through Tenon's C symbols. See docs/testing.md."""
