"""Runs the soak test with 10,000 edits.

PYTHONPATH=server:tests python benchmarks/long_soak.py [SEED]
"""

import os
import sys
import tempfile
from pathlib import Path

from soak import run_soak

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary_directory:
        os.environ["XDG_STATE_HOME"] = temporary_directory
        seed = int(sys.argv[1]) if sys.argv[1:] else 0
        result = run_soak(Path(temporary_directory) / "corpus", edits=10_000, seconds=1200, seed=seed, kill_every=400)
    print(f"{result.edits} edits, {result.kills} kills, {result.rounds} rounds, {result.renewals} renewals")
    print("\n".join(result.errors) or "No edit was lost, and no rejected suggestion came back.")
    sys.exit(bool(result.errors))
