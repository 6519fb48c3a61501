"""Makes pages that are written to be read on GitHub work in the site too."""

import re
from pathlib import Path

from mkdocs.structure.files import File

ROOT = Path(__file__).parents[1]
PLACES = {"README.md": "index.md", "CONTRIBUTING.md": "CONTRIBUTING.md", "LICENSE": "licence.md"}


def on_files(files, config):
    """Adds the pages at the repository's root, with the README as the home page."""
    for name, place in PLACES.items():
        text = (ROOT / name).read_text(encoding="utf-8")
        text = re.sub(r"(?<=\]\()[^)#]+", lambda link: _in_site(link[0]), text)
        files.append(File.generated(config, place, content=text))
    return files


def _in_site(path):
    return PLACES.get(path, path.removeprefix("docs/"))


def on_page_content(html, **_):
    """GitHub needs `\\|` for a bar in a table's code, and MkDocs would show the backslash."""
    return re.sub(r"<td.*?</td>", lambda cell: cell[0].replace("\\|", "|"), html)
