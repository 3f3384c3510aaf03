"""The built wheel contains everything that the sidecar needs."""

import subprocess
import sys
import zipfile

import requests

import harness
from harness import ABSTRACT, PROJECT, Sidecar, fetch_brat, list_span_texts, wait_until, write_file


def test_the_wheel_runs_the_sidecar_outside_the_checkout(tmp_path, monkeypatch):
    # With no option, the wheel is built from the source archive, so both are checked.
    subprocess.run(
        [sys.executable, "-m", "build", "--no-isolation", "-o", tmp_path, PROJECT], check=True, capture_output=True
    )
    (wheel,) = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        assert {name.split("/")[0].split("-")[0] for name in archive.namelist()} == {"brat_assist"}
        (notice,) = (archive.read(name).decode() for name in archive.namelist() if name.endswith("/NOTICE"))
    for credit in ("GROBID", "Patrice Lopez", "creativecommons.org/licenses/by/4.0", "SciCorefCorpus"):
        assert credit in notice
    installed = tmp_path / "installed"
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", installed, wheel], check=True
    )

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(installed))
    monkeypatch.setattr(harness, "PROGRAM", [sys.executable, installed / "bin" / "brat-assist"])
    text = write_file(
        tmp_path / "corpus" / "a.txt", ABSTRACT + "See Varga et al., J. Immunol. Methods 88:211-219 (1986)."
    )
    with Sidecar(text.parent, "--brat", fetch_brat()) as sidecar:
        wait_until(lambda: list_span_texts(text, "Citation") and list_span_texts(text, "Mention"), 400)
        for path in ("index.xhtml", "assist/plugin/loader.js", "assist/guidelines/", "assist/login"):
            assert requests.get(f"{sidecar.url}/{path}").status_code == 200
