"""Writes a benchmark's findings as Markdown, and holds each against its target."""

import os
import platform
import shlex
import sys
from importlib import metadata
from pathlib import Path

_PACKAGES = ("maskwright", "llguidance", "glrmask", "xgrammar", "outlines-core")


class Report:
    """Prints each section as it comes, so that a long run shows what it has."""

    def __init__(self, module):
        self._sections = []
        self._targets = []
        command = shlex.join(["python", "-m", module, *sys.argv[1:]])
        self._add(f"`{command}`\n\n{_machine()}")

    def table(self, title, header, rows):
        lines = [header, ["---"] * len(header), *rows]
        cells = ("| " + " | ".join(map(_cell, line)) + " |" for line in lines)
        self._add(f"### {title}\n\n" + "\n".join(cells))

    def at_least(self, measure, value, target):
        self._targets.append([measure, f"{value:.2f}", f"≥ {target:g}", _met(value >= target)])

    def at_most(self, measure, value, target):
        self._targets.append([measure, f"{value:.2f}", f"≤ {target:g}", _met(value <= target)])

    def finish(self, path=None):
        if self._targets:
            self.table("Targets", ["measure", "measured", "target", "met"], self._targets)
        if path:
            path.write_text("\n\n".join(self._sections) + "\n", encoding="utf-8")

    def _add(self, section):
        self._sections.append(section)
        print(section, end="\n\n", flush=True)


def _met(met):
    return "yes" if met else "**no**"


def _cell(value):
    if isinstance(value, float):
        return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
    if isinstance(value, int):
        return f"{value:,}"
    return " ".join(str(value).replace("|", "\\|").splitlines())


def _machine():
    processor = Path("/proc/cpuinfo").read_text().partition("model name")[2].partition("\n")[0]
    versions = {
        package: found.version
        for package in _PACKAGES
        for found in metadata.distributions(name=package)
    }
    listed = ", ".join(f"{package} {version}" for package, version in versions.items())
    return (
        f"{os.cpu_count()} vCPUs of {processor.lstrip(chr(9) + ': ') or platform.machine()}; "
        f"Python {platform.python_version()}; {listed}."
    )
