"""Times Tenon beside libtorch in one run. See docs/performance.md."""

import os

# OpenMP's workers would otherwise spin on through Tenon's turn. This must be set before PyTorch loads.
os.environ.setdefault("KMP_BLOCKTIME", "10")
