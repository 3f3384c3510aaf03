"""Runs brat's own validation: brat_validation.py BRAT_DIR BASE_DIR. It prints each issue in BASE_DIR's `.ann` files."""

import subprocess
import sys
from pathlib import Path

from harness import PROJECT, fetch_brat


def validate_with_brat(directory):
    """Return the lines that `verify_annotations.py` prints for the documents under `directory`."""
    command = [sys.executable, "-W", "ignore", __file__, fetch_brat(), directory]
    result = subprocess.run(command, capture_output=True, text=True, env={"PYTHONPATH": PROJECT / "server"})
    assert result.returncode == 0, result.stderr
    return (result.stdout + result.stderr).splitlines()


if __name__ == "__main__":
    from brat_assist.brat.server import install_config_module, restore_removed_stdlib_apis

    program, base = map(Path, sys.argv[1:])
    sys.dont_write_bytecode = True
    restore_removed_stdlib_apis()
    install_config_module(base, base)
    sys.path.insert(0, str(program / "server" / "src"))
    import verify_annotations
    from message import Messager

    verify_annotations.main(["", *map(str, sorted(base.rglob("*.ann")))])
    for message in Messager.output_json({})["messages"]:
        print(message[0])
