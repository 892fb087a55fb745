"""Write the tutorials as Jupyter notebooks: python docs/notebooks.py FOLDER

A tutorial is plain Markdown. Each python, sh or toml block is a cell, unless `<!-- not run -->`
comes before it. A text block after it is what it printed, and a picture from figures/ what it drew.
"""

import argparse
import base64
import re
from pathlib import Path

import nbformat
from nbformat import NotebookNode, v4

TUTORIALS = sorted(Path(__file__).with_name("tutorials").glob("[0-9]*.md"))
CELL = re.compile(
    r"(?<!<!-- not run -->\n)^```(?P<language>python|sh|toml)\n(?P<code>.*?)^```\n"
    r"(\n```text\n(?P<printed>.*?)^```\n)?"
    r"(\n!\[[^\]]*\]\((?P<figure>figures/[\w-]+\.png)\)\n)?",
    re.DOTALL | re.MULTILINE,
)


def as_notebook(page: Path) -> NotebookNode:
    text, cells, end = page.read_text(encoding="utf-8"), [], 0
    for found in CELL.finditer(text):
        cells += [_prose(text[end : found.start()], page), _code(found["language"], found["code"])]
        end = found.end()
    cells.append(_prose(text[end:], page))
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    return v4.new_notebook(cells=[c for c in cells if c.source], metadata={"kernelspec": kernel})


def _code(language: str, code: str) -> NotebookNode:
    if language == "toml":  # its first line is a comment that names the file
        code = code.replace("#", "%%writefile", 1)
    return v4.new_code_cell(("%%sh -e\n" if language == "sh" else "") + code.rstrip())


def _prose(text: str, page: Path) -> NotebookNode:
    """A notebook may be moved anywhere, so it holds its pictures, and names other pages by path."""
    pictures = {}

    def refer(found: re.Match[str]) -> str:
        file = (page.parent / found[2]).resolve().relative_to(page.resolve().parents[2])
        return f"{found[1]} (`{file.as_posix()}`)"

    def attach(found: re.Match[str]) -> str:
        file = page.parent / found[2]
        pictures[file.name] = {"image/png": base64.b64encode(file.read_bytes()).decode()}
        return f"![{found[1]}](attachment:{file.name})"

    text = re.sub(r"(?<!!)\[([^\]]+)\]\((?!https?:)([^)#]+)[^)]*\)", refer, text)
    text = re.sub(r"!\[([^\]]*)\]\(([^)]+)\)", attach, text)
    return v4.new_markdown_cell(text.strip(), attachments=pictures)


def write_notebooks(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for page in TUTORIALS:
        nbformat.write(as_notebook(page), folder / f"{page.stem}.ipynb")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition(":")[0])
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    if any((folder / f"{page.stem}.ipynb").exists() for page in TUTORIALS):
        parser.error(
            f"{folder} has the notebooks already, maybe with your changes. Choose another."
        )
    write_notebooks(folder)
    print(f"Wrote {len(TUTORIALS)} notebooks in {folder}")
