"""`make` finds or fetches the project's Python, whatever the machine's default is."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
VERSION = (ROOT / ".python-version").read_text().strip()
REAL_PYTHON = os.path.realpath(sys.executable)


def script(path, line):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{line}\n")
    path.chmod(0o755)


@pytest.fixture
def machine(tmp_path):
    """The project on a machine with no uv, where every Python is a shim that fails."""
    shutil.copytree(ROOT / "scripts", tmp_path / "scripts")
    for name in "Makefile", ".python-version":
        shutil.copy(ROOT / name, tmp_path)
    for name in "python", "python3", f"python{VERSION}":
        script(tmp_path / "bin" / name, "echo pyenv: command not found >&2; exit 127")
    for name in "make", "cat", "mktemp", "rm":
        (tmp_path / "bin" / name).symlink_to(shutil.which(name))
    return tmp_path


def make(machine):
    env = {"PATH": str(machine / "bin"), "HOME": str(machine)}
    command = ["make", ".venv/pyvenv.cfg"]
    return subprocess.run(command, cwd=machine, env=env, capture_output=True, text=True)


def test_a_stale_environment_is_replaced_from_behind_failing_shims(machine):
    script(machine / f".pyenv/versions/{VERSION}.1/bin/python", f'exec "{REAL_PYTHON}" "$@"')
    script(machine / ".venv/bin/python", "echo Python 3.11.7")
    for name in "pyvenv.cfg", "with-test":
        (machine / ".venv" / name).touch()
    assert make(machine).stderr == ""
    assert os.path.realpath(machine / ".venv/bin/python") == REAL_PYTHON
    assert not (machine / ".venv/with-test").exists()
    assert "is up to date" in make(machine).stdout


def test_uv_is_asked_where_none_is_installed(machine):
    script(machine / "bin/uv", 'echo "$@" > asked')
    assert make(machine).returncode == 0
    assert (machine / "asked").read_text().endswith(f"--python {VERSION} .venv\n")


def test_with_neither_it_stops_with_one_line(machine):
    ran = make(machine)
    (line,) = (each for each in ran.stderr.splitlines() if not each.startswith("make:"))
    assert ran.returncode != 0
    assert line.startswith(f"Python {VERSION} is needed")
