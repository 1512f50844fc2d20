"""w2v info"""

from itertools import islice
from typing import Annotated, Any

from typer import Argument, BadParameter

from w2v.cli.arguments import Encoding, Json, Limit, Model, model_path, open_model
from w2v.cli.output import print_json, print_table


def info(
    file: Annotated[str | None, Argument(metavar="FILE", help="The same as --model.")] = None,
    model: Model = None,
    limit: Limit = None,
    encoding: Encoding = None,
    json: Json = False,
) -> None:
    """Show a model's size, and how it was trained.

    \b
      w2v info books.w2v
    """
    if file and model:
        raise BadParameter("give either FILE or --model.")
    path = model_path(file or model)
    vectors = open_model(path, limit, encoding)
    facts = vectors.info()
    if json:
        print_json({"file": path, **facts})
        return
    tokenizer = facts["tokenizer"] or {}
    options = [key.replace("_", " ") for key, value in tokenizer.items() if value is True]
    rows = {
        "file": path,
        "words": facts["words"],
        "dim": facts["dim"],
        **{key: facts.get(key) for key in ("documents", "labels", "bits")},
        "commonest": " ".join(islice(vectors, 8)),
        "tokens": facts["tokens"],
        "tokenizer": ", ".join([str(tokenizer.get("name")), *options]) if tokenizer else None,
        "language": tokenizer.get("language"),
        "phrases": facts["phrases"] or None,
        "subwords": facts["subwords"] or None,
        "rank": facts["rank"],
    }
    rows |= {key.replace("_", "-"): _setting(value) for key, value in facts["settings"].items() if key not in rows}
    losses = [f"{loss:.4f}" for loss in facts["losses"]]
    rows["loss"] = " ".join(losses if len(losses) <= 10 else [*losses[:5], "...", *losses[-4:]]) or None
    print_table(None, ([key, value] for key, value in rows.items() if value is not None), align="<<")


def _setting(value: Any) -> Any:
    return f"{value:g}" if isinstance(value, float) else value
