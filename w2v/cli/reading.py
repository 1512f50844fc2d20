"""The arguments of every command that reads a corpus."""

from typing import Annotated

import typer

Sources = Annotated[
    list[str],
    typer.Argument(
        metavar="SOURCE...", help="Files, folders or pipes; - is standard input. Compression is told by content."
    ),
]
Format = Annotated[
    str | None,
    typer.Option("--format", metavar="KIND", help="text, csv, tsv or jsonl. By default, told by the extension."),
]
Field = Annotated[str | None, typer.Option("--field", metavar="NAME", help="The column or JSON key to read.")]
Encoding = Annotated[
    str | None,
    typer.Option("--encoding", metavar="NAME", help="Such as cp1252 or shift_jis. UTF-8 and UTF-16 need no flag."),
]
Errors = Annotated[
    str, typer.Option("--errors", metavar="RULE", help="strict stops at broken bytes; replace counts them and goes on.")
]
Unit = Annotated[
    str, typer.Option("--unit", metavar="UNIT", help="line, or paragraph to join hard-wrapped lines up to a blank one.")
]
GroupBy = Annotated[
    str | None,
    typer.Option("--group-by", metavar="COLUMN", help="Make one sequence of each group's --field cells, each one id."),
]
OrderBy = Annotated[
    str | None, typer.Option("--order-by", metavar="COLUMN", help="Order each group by these numbers or dates.")
]
Tokenizer = Annotated[
    str | None,
    typer.Option(
        "--tokenizer",
        metavar="NAME",
        help="words (the default) for prose, whitespace for ids and ready-made tokens, ja for Japanese (w2v[ja]).",
    ),
]
KeepCase = Annotated[bool, typer.Option("--keep-case", help="Do not turn words to lower case.")]
BaseForms = Annotated[bool, typer.Option("--base-forms", help="With ja: use each word's dictionary form.")]
Phrases = Annotated[bool, typer.Option("--phrases", help="Join pairs that belong together, such as new_york.")]
PhraseThreshold = Annotated[
    float | None,
    typer.Option("--phrase-threshold", metavar="NPMI", help="With --phrases: from 0 to 1; higher joins fewer pairs."),
]
PhraseList = Annotated[
    str | None, typer.Option("--phrase-list", metavar="FILE", help="Your own phrases to join, one on each line.")
]
