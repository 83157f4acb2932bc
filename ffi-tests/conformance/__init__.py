"""Replays PyTorch's own operator samples through Tenon's C symbols. See docs/testing.md."""

import os

# Many samples are degenerate on purpose, and PyTorch's C++ would warn of each. It reads this when it is imported.
os.environ["TORCH_CPP_LOG_LEVEL"] = "ERROR"
