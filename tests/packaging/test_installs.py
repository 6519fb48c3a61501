"""Installs the package as users do, and runs it away from the checkout."""

import os
import subprocess
import sys
import venv
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
# These two builds show what is packaged, and optimising would take most of their time.
UNOPTIMISED = {"SKBUILD_CMAKE_DEFINE": "MASKWRIGHT_LTO=OFF;CMAKE_CXX_FLAGS_RELEASE=-O0"}


def run(*command, **options):
    environment = os.environ | UNOPTIMISED
    return subprocess.run(
        command, capture_output=True, encoding="utf-8", env=environment, **options
    )


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """Built from the sdist, so that it lacks whatever the sdist does."""
    folder = tmp_path_factory.mktemp("dist")
    built = run(sys.executable, "-m", "build", "--outdir", folder, ROOT)
    assert built.returncode == 0, built.stdout + built.stderr
    return next(folder.glob("*.whl"))


def test_the_wheel_has_its_types_and_licence(wheel):
    names = {Path(name).name for name in zipfile.ZipFile(wheel).namelist()}
    assert {"py.typed", "_core.pyi", "LICENSE"} <= names


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_base_install_runs(source, wheel, tmp_path):
    venv.create(tmp_path / "venv", with_pip=True)
    programs = tmp_path / "venv" / "bin"
    target = wheel if source == "wheel" else f"git+{ROOT.as_uri()}"
    installed = run(programs / "pip", "install", "--quiet", target)
    assert installed.returncode == 0, installed.stderr

    (tmp_path / "pet.json").write_text('{"enum": ["🐈"]}', encoding="utf-8")
    (tmp_path / "sum.lark").write_text('start: INT "+" INT\n%import common.INT', encoding="utf-8")
    check = programs / "maskwright", "check"
    assert run(*check, "--schema", "pet.json", '"🐈"', cwd=tmp_path).returncode == 0
    assert run(*check, "--grammar", "sum.lark", "1+2", cwd=tmp_path).returncode == 0
    wrong = run(*check, "--schema", "pet.json", '"🐕"', cwd=tmp_path)
    assert wrong.returncode == 1
    assert "column 2" in wrong.stdout + wrong.stderr

    no_torch = run(programs / "maskwright", "generate", "Hi", "--model", "none", cwd=tmp_path)
    assert no_torch.returncode != 0
    assert "transformers" in no_torch.stderr
    assert "Traceback" not in no_torch.stderr
