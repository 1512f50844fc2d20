"""w2v subwords"""

import sys
from typing import Annotated

from typer import Argument, Option

from w2v.cli.arguments import Encoding, Force, Json, Limit, claim_vectors, open_model
from w2v.cli.output import note, print_json


def subwords(
    source: Annotated[str, Argument(metavar="MODEL", help="A model, or another tool's vectors.")],
    output: Annotated[str, Option("--output", "-o", metavar="FILE", help="The model to write.")],
    keep_vectors: Annotated[bool, Option("--keep-vectors", help="Leave the known words' vectors as they are.")] = False,
    limit: Limit = None,
    encoding: Encoding = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Give unseen words a vector, from their spelling.

    Character n-grams are fitted to the vectors, with no corpus. They also refine the vectors of the known words,
    and those of rare words most.

    \b
      w2v subwords glove.txt -o glove.w2v
    """
    from w2v.formats.writing import check_name

    check_name(output, "w2v", force=force)
    with claim_vectors(output, "w2v", inputs=[source], force=force) as claimed:
        vectors = open_model(source, limit, encoding)
        vectors = vectors.with_subwords(keep_vectors=keep_vectors, progress=sys.stderr.isatty())
        vectors.save(claimed, format="w2v", force=force)
    note(f"Saved {output}: {len(vectors):,} words, {vectors.dim} dimensions.")
    if json:
        print_json({"file": output, **vectors.info()})
