"""Write cli.md from the commands' own help. Run it as: python docs/make_cli.py"""

from collections.abc import Iterator
from pathlib import Path

import typer

from w2v.cli.app import build_app


def sections(command, name: str, parent=None) -> Iterator[str]:
    """Yield a section with the help of this command, and one for each command below it."""
    settings = command.context_settings | {"terminal_width": 110, "max_content_width": 110}
    context = command.context_class(command, info_name=name, parent=parent, **settings)
    yield f"## {context.command_path}\n\n```text\n{command.get_help(context)}\n```\n"
    for child_name, child in getattr(command, "commands", {}).items():
        yield from sections(child, child_name, context)


def reference() -> str:
    title = "# Command reference\n\nWritten from `--help` by `python docs/make_cli.py`.\n"
    return "\n".join([title, *sections(typer.main.get_command(build_app()), "w2v")])


if __name__ == "__main__":
    Path(__file__).with_name("cli.md").write_text(reference(), "utf-8")
