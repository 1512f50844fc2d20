"""w2v train"""

import os
import shlex
import sys
import time
from typing import Annotated

from typer import Context, Option

from w2v.cli.arguments import DEFAULT_MODEL, Quiet, Sources, claim_trained, expanded, open_model, saved_file
from w2v.cli.flags import with_flags
from w2v.cli.output import apply_quiet, log, note, notes, print_json, safe
from w2v.corpus.options import Reading, Tokenizing
from w2v.training.options import Continuing, Hardware, Hyperparameters


@with_flags
def train(
    *,
    ctx: Context,
    sources: Sources,
    output: Annotated[str, Option("--output", "-o", metavar="FILE", help="Where to save it.")] = DEFAULT_MODEL,
    hyperparameters: Hyperparameters,
    subwords: Annotated[
        bool, Option("--subwords", help="Fit character n-grams too, so that unseen words have vectors.")
    ] = False,
    tokenizing: Tokenizing,
    reading: Reading,
    continuing: Continuing,
    hardware: Hardware,
    force: Annotated[bool, Option("--force", help="Replace an existing file, even if it is of another kind.")] = False,
    quiet: Quiet = False,
    verbose: Annotated[bool, Option("--verbose", "-v", help="Show all the settings, and each epoch's loss.")] = False,
    as_json: Annotated[bool, Option("--json", help="Print the new model's facts as JSON, as info does.")] = False,
) -> None:
    """Train word vectors on text, and save them as a model.

    The defaults fit themselves to the corpus, and w2v info shows them. Ctrl-C keeps a checkpoint for --resume.

    \b
      w2v train corpus.txt
      w2v train books/ --unit paragraph --phrases -o books.w2v
      w2v train reviews.csv --field text --subwords
    """
    from w2v.corpus.sources import list_sources
    from w2v.formats.kinds import MODEL

    files = list_sources(expanded(sources))
    began, notes.shows_details = time.monotonic(), verbose
    progress = apply_quiet(quiet)
    from w2v.training.api import TrainingOptions, train_with

    options = TrainingOptions(hyperparameters, hardware, continuing, tokenizing, reading)
    try:
        with claim_trained(ctx, output, MODEL, expanded(sources), force) as claimed:
            model = train_with(options, files, subwords=subwords, output=claimed, force=force, progress=progress)
    except KeyboardInterrupt:  # all is cleaned up, but a kernel may be half compiled, and LLVM cannot be stopped
        sys.stderr.flush()
        os._exit(130)
    seconds = time.monotonic() - began
    log.info(f"Saved {saved_file(output)} in {seconds:.1f} s: {len(model):,} words, {model.dim} dimensions.")
    if as_json:
        print_json(model.info())
    elif not quiet:
        _show_some_neighbours(output)


def _show_some_neighbours(output: str) -> None:
    """From the saved file, of which only the commonest words are read."""
    vectors = open_model(output, limit=20_000)
    common = vectors.words[: max(len(vectors) // 10, 150)]
    # The longest word in a stretch is seldom one of grammar.
    words = dict.fromkeys(max(common[len(common) * n // 4 :][:8], key=len) for n in (1, 2, 3))
    for word, found in zip(words, vectors.similar_batch(words, top=5), strict=True):
        if found:
            note(safe(f"  {word[:40]}: {', '.join(neighbour[:40] for neighbour, _ in found)}"))
    is_default = output == DEFAULT_MODEL and not os.environ.get("W2V_MODEL")
    word = next((word for word in words if word.isalnum() and len(word) < 40), "WORD")
    note(f"Next, try: w2v similar {word}{'' if is_default else f' -m {shlex.quote(output)}'}")
