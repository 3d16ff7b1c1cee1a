#!/usr/bin/env python3
"""Runs the tool that it is called as: each of ESPnet1's and Kaldi's names in this folder links here."""

import sys
from pathlib import Path

try:
    from espnet_lite.bin.espnet1 import TOOLS, main
except ModuleNotFoundError:
    sys.exit(f"error: {sys.executable} has no espnet_lite. Put its environment first on the PATH, in path.sh.")

name = Path(sys.argv[0]).name
sys.exit(main(name) if name in TOOLS else f"Call this by one of its links: {' '.join(TOOLS)}")
