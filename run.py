"""Runs brat-assist from a checkout. Installed, the same program is `brat-assist`."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent / "server"))

from brat_assist.cli import main

if __name__ == "__main__":
    main()
