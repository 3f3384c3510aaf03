"""A copy of brat whose next save fails in a chosen mode."""

import shutil

from harness import fetch_brat, write_file

_HOOK = """
def copyfile_or_fail(source, target):
    import os, pathlib, shutil
    failure_path = pathlib.Path(__file__).parents[2] / "failure"
    if not failure_path.exists():
        return shutil.copyfile(source, target)
    failure, lines = failure_path.read_text(), open(source, "rb").readlines()
    failure_path.unlink()
    open(target, "wb").close()
    if failure == "silent":
        return pathlib.Path(target).write_bytes(b"".join(lines[: len(lines) // 2]))
    if failure == "crash":
        os._exit(1)
    if failure == "error":
        raise OSError("I/O error")
    filler = pathlib.Path(target).with_name("filler")
    try:
        filler.write_bytes(bytes(1 << 25))
    except OSError:
        pass
    try:
        shutil.copyfile(source, target)
    finally:
        if failure == "disk freed":
            filler.unlink()
"""
FAILURES = ("error", "silent", "crash")  # "disk freed" and "disk full" need a file system of under 32 MB


def make_failing_brat(directory):
    shutil.copytree(fetch_brat(), directory, ignore=shutil.ignore_patterns("example-data", "tools"))
    path = directory / "server" / "src" / "annotation.py"
    source = path.read_text()
    assert source.count("copyfile(tmp_file.name") == 1
    write_file(path, source.replace("copyfile(tmp_file.name", "copyfile_or_fail(tmp_file.name") + _HOOK)
    return directory


def fail_next_save(directory, failure):
    """Make the next save of the brat in `directory` fail in the mode `failure`. None cancels an earlier call."""
    if failure:
        write_file(directory / "failure", failure)
    else:
        (directory / "failure").unlink(missing_ok=True)
