"""Fills a real file system during one of brat's saves: full_disk.py DIRECTORY FAILURE.

It mounts a tmpfs, so it runs under `unshare --map-root-user --mount`. It prints what it observes as JSON.
"""

import json
import subprocess
import sys
from pathlib import Path

from brat_assist.collection.folder import Collection
from failing_brat import fail_next_save, make_failing_brat
from harness import CITATIONS_ONLY, PASSWORD, Annotator, Sidecar, read_ann_file, run_program, write_file
from reviewing import send_command, write_suggested

directory, failure = Path(sys.argv[1]), sys.argv[2]
root, program = directory / "disk", make_failing_brat(directory / "brat")
root.mkdir()
subprocess.run(["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", root], check=True)
write_file(root / "assist.toml", CITATIONS_ONLY)
with Collection(root) as collection:
    collection.accounts().set("ana", PASSWORD)
path = write_suggested(root / "a.txt", "We cite [Varga et al., Nature 12:34, 1986]C and [Imura, 2001]C here.")
with Sidecar(root, "--brat", program, allow_brat_errors=True) as sidecar:
    ana = Annotator(sidecar.url)
    send_command(ana, "a", "reject", span="T1001")
    ana.mark("a", 0, 2)
    before = str(read_ann_file(path))
    fail_next_save(program, failure)
    reply = ana.mark("a", 3, 7)
    after_failure = str(read_ann_file(path))
    (root / "filler").unlink(missing_ok=True)
    retry = ana.mark("a", 3, 7)
run_program("annotate", "--collection", root)
observed = {"before": before, "reply": reply, "after_failure": after_failure, "retry": retry}
print(json.dumps(observed | {"final": str(read_ann_file(path))}))
