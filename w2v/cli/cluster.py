"""w2v cluster"""

from typing import Annotated

from typer import Option

from w2v.cli.arguments import (
    Encoding,
    Json,
    Limit,
    Model,
    Top,
    open_model,
)
from w2v.cli.output import note, print_json, print_table


def cluster(
    k: Annotated[int, Option("-k", "--clusters", min=1, metavar="N", help="How many clusters to make.")] = 20,
    top: Top = 10,
    seed: Annotated[int, Option(min=0, metavar="N", help="Another seed gives other clusters.")] = 1,
    model: Model = None,
    limit: Limit = None,
    encoding: Encoding = None,
    json: Json = False,
) -> None:
    """Group the words by spherical k-means.

    Each cluster is shown by its most central words. --json lists all of its words.

    \b
      w2v cluster -k 50
    """
    clusters = open_model(model, limit, encoding).cluster(k, top=top, seed=seed)
    if len(clusters) < k:
        note(f"The vectors have too few distinct directions for {k:,} clusters. There are {len(clusters):,}.")
    if json:
        print_json({"clusters": clusters})
    else:
        rows = ([number, group["size"], ", ".join(group["central"])] for number, group in enumerate(clusters, 1))
        print_table(["cluster", "size", "central words"], rows)
