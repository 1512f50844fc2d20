"""The values that an option may take, as types. An editor offers them, and the options check against them."""

from typing import Literal

Preset = Literal["fast", "default", "best", "classic"]
Algorithm = Literal["cbow", "skipgram"]
Objective = Literal["negative", "hierarchical", "both"]
ContextKind = Literal["ordered", "flat"]
VectorKind = Literal["input", "combined"]
EngineName = Literal["cpu", "reference", "cuda", "ray"]

TokenizerName = Literal["words", "whitespace", "social", "ja", "zh", "th", "ko"]
TextFormat = Literal["text", "csv", "tsv", "json", "jsonl", "parquet", "xlsx"]
Markup = Literal["html", "xml", "markdown", "mail", "subtitles", "wikiextractor", "aozora", "none"]
ErrorRule = Literal["strict", "replace"]
Unit = Literal["line", "paragraph", "file"]

Rank = Literal["reliable", "cosine"]
Method = Literal["add", "mul"]
Weighting = Literal["mean", "sif", "idf"]
Way = Literal["both", "meaning", "words"]

Readable = Literal["w2v", "text", "binary", "glove", "fasttext", "gensim"]
Writable = Literal["w2v", "text", "binary", "glove", "fasttext", "projector", "npy", "parquet"]
Bits = Literal[16, 8, 4]

GptSize = Literal["tiny", "small", "gpt1"]
GptTask = Literal["classify", "entail", "similarity", "choice"]
