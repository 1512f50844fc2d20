"""These are the dicts that w2v returns. The commands' `--json` has the same keys."""

from typing import Any, Literal, NotRequired, TypedDict


class Neighbour(TypedDict):
    """This is a word in a list. Only a model that was trained with `runs` has the last two keys."""

    word: str
    cosine: float
    count: int | None
    spread: NotRequired[float | None]
    in_runs: NotRequired[int | None]


class Answer(TypedDict):
    """This answers one line of a batch, and lists its words that the model lacks, or composed from their subwords."""

    query: str
    neighbours: list[Neighbour]
    unknown: list[str]
    composed: list[str]


class ReadAs(TypedDict):
    """This has the model's words that each given one stands for. Only a model with subwords has the last key."""

    read_as: dict[str, list[str]]
    composed: NotRequired[list[str]]


class PairStability(TypedDict):
    """This has a cosine's spread over the runs, and in how many the second word is among the first's ten nearest."""

    spread: float | None
    in_runs: int | None


class Placed(TypedDict):
    """This is a word on an axis."""

    word: str
    score: float
    count: int | None
    spread: float | None


class Coverage(TypedDict):
    """This says how much of some texts a model knows.

    `sources` names each, unless they are the lines or rows of one file.
    """

    lines: int
    empty_lines: int
    tokens: int
    known_tokens: int
    composed_tokens: NotRequired[int]
    sources: NotRequired[list[str]]


class Cluster(TypedDict):
    """This is a group of words, with the most central first."""

    size: int
    central: list[str]
    words: list[str]


class Info(TypedDict):
    """This has a model's size, and how it was trained."""

    words: int
    dim: int
    tokens: int | None
    phrases: int
    rank: str
    subwords: int
    tokenizer: dict[str, Any] | None
    settings: dict[str, Any]
    losses: list[float]
    documents: NotRequired[int]
    labels: NotRequired[int]
    bits: NotRequired[int]


class Correlations(TypedDict):
    """These compare a model's cosines with people's scores. They are None where there is nothing to correlate."""

    spearman: float | None
    pearson: float | None


class Accuracy(TypedDict):
    """This scores the analogies whose four words are known."""

    accuracy: float | None
    correct: int
    answered: int
    total: int


class Section(Accuracy):
    """This scores one part of a file of analogies."""

    name: str


class _Evaluated(TypedDict):
    file: str
    columns: NotRequired[list[str]]
    words: int
    case_sensitive: bool


class AnalogyScores(_Evaluated, Accuracy):
    """These are the scores on a file of analogies."""

    kind: Literal["analogies"]
    sections: list[Section]


class PairScores(_Evaluated, Correlations):
    """These are the scores on word pairs: of whole words alone, then with words from segments, and from subwords."""

    kind: Literal["pairs"]
    answered: int
    total: int
    segmented: int
    with_segments: Correlations
    composed: NotRequired[int]
    with_subwords: NotRequired[Correlations]


class Offers(TypedDict):
    """This says how well some lists foretell the next item, and what share of all items they ever offer.

    "hit_rate", "mrr" and "ndcg" are over all the questions, so one that cannot be answered is a miss.
    """

    hit_rate: float
    mrr: float
    ndcg: float
    hit_rate_of_answered: float | None
    catalogue: float


class NextItemScores(Offers):
    """These score the model's lists, and two baselines: the commonest items, and item-kNN."""

    kind: Literal["next_item"]
    top: int
    answered: int
    total: int
    words: int
    popularity: Offers
    item_knn: Offers


class Change(TypedDict):
    """This says how one word's use differs. Only a comparison of corpora has a baseline."""

    word: str
    change: float
    score: float
    within_noise: bool
    baseline: NotRequired[float]
    overlap: int
    neighbours_a: list[str]
    neighbours_b: list[str]


class Differences(TypedDict):
    """These are the differences between two models, or two corpora."""

    shared: int
    compared: int
    overlap: float
    threshold: float
    changed: int
    resplits: NotRequired[int]
    words: list[Change]


class Passage(TypedDict):
    """This is the start of a document."""

    id: str
    passage: str


class Theme(TypedDict):
    """This is a group of documents, with its telling words, its most central documents, and the ids of them all."""

    size: int
    words: list[str]
    central: list[Passage]
    ids: list[str]


class IndexChanges(TypedDict):
    """These count the documents that an update added, replaced, removed or left as they were."""

    added: int
    replaced: int
    removed: int
    unchanged: int


class Retrieval(TypedDict):
    """These are means over the queries: nDCG, recall and reciprocal rank in the first 10 hits, and recall in the first
    100.
    """

    ndcg: float
    recall: float
    recall_100: float
    mrr: float


class RetrievalScores(TypedDict):
    """These are the means for each way to search, and the ids of the queries and documents that could not be scored in
    full.
    """

    queries: int
    unanswered: list[str]
    without_relevant: list[str]
    unasked: list[str]
    missing_documents: list[str]
    by: dict[str, Retrieval]


class Label(TypedDict):
    """This is one answer of a classifier."""

    label: str
    probability: float


class WordWeight(TypedDict):
    """This is how much a word did for a text's first label. A weight below 0 spoke against it."""

    word: str
    weight: float


class Prediction(TypedDict):
    """These are a text's likeliest labels.

    If it has no `known` word, they are only a guess. `words` decided for the first.

    `source` names the text, unless it is a line or a row of the one file that was given.
    """

    labels: list[Label]
    known: bool
    words: NotRequired[list[str]]
    weights: NotRequired[list[WordWeight]]
    source: NotRequired[str]


class LabelScores(TypedDict):
    """So many `rows` have this label. Its precision is None if it was never given."""

    label: str
    rows: int
    precision: float | None
    recall: float | None


class Confusion(TypedDict):
    """So many `rows` with one label were given another."""

    label: str
    said: str
    rows: int


class Threshold(TypedDict):
    """This has the share of rows whose first label reaches a threshold, and how many of those are right."""

    threshold: float
    kept: float
    accuracy: float | None


class Suspect(TypedDict):
    """This row may be mislabelled. `row` counts from 1 in its `source`, and `probability` is that of `suggested`."""

    source: str
    row: int
    label: str
    suggested: str
    probability: float
    text: str


class ClassifierScores(TypedDict):
    """These are a classifier's scores. `accuracy` is how often the first answer is among a row's labels.

    Where rows have several labels, `micro_f1` and `exact_match` score the whole set of labels that is given.
    Otherwise they are None. `copies` were left out of `rows`, because they repeat a text of training. It is None if the
    classifier has no record of those. Among `rows`, `unknown_labels` have a label that the classifier lacks, and
    `unknown_texts` have no word that it knows.
    """

    rows: int
    accuracy: float
    macro_f1: float | None
    thresholds: list[Threshold] | None
    micro_f1: float | None
    exact_match: float | None
    copies: int | None
    unknown_labels: int | None
    unknown_texts: int | None
    labels: list[LabelScores]
    confusions: list[Confusion]
