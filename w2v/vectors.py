"""This module has `Vectors`: words with their vectors, and the questions that they answer.

This is a thin face over `formats` and `query`. Most of those are imported on first use: a query is mostly start-up.
"""

import os
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np

from w2v.errors import W2VError, inform
from w2v.formats.detect import read_vectors, with_counts
from w2v.formats.native import describe
from w2v.model.model import Model
from w2v.query import answers
from w2v.query.arguments import as_model, as_queries, as_query, as_word, as_words
from w2v.query.lexicon import Lexicon
from w2v.query.messages import require_matches, unknown_error, warn_of_unknown
from w2v.query.nearest import Search, analogy, nearest, nearest_to_one, odd, similarity
from w2v.query.options import Filter
from w2v.query.ranking import Ranking
from w2v.results import (
    AnalogyScores,
    Answer,
    Cluster,
    Coverage,
    Differences,
    Info,
    Neighbour,
    NextItemScores,
    PairScores,
    PairStability,
    Placed,
    ReadAs,
)
from w2v.support.options import Bits, Method, Rank, Readable, TokenizerName, Weighting, Writable, grouped, whole
from w2v.support.progress import progress_bars

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from numpy.typing import ArrayLike

StrPath = str | os.PathLike[str]
Word = str | int  # an integer stands for its decimal string, as in training
OneOrMore = Word | Iterable[Word]


def load(
    path: StrPath,
    *,
    limit: int | None = None,
    format: Readable | None = None,
    vocab: StrPath | None = None,
    encoding: str | None = None,
    mmap: bool | None = None,
) -> "Vectors":
    """Open a w2v model, or word2vec text or binary, GloVe, fastText .vec or .bin, gensim's, or a table of vectors.

    It also opens a folder of model2vec's that has a vector for each word.

    It may be compressed, or in an archive. Of several files there, name one, as in "glove.zip/glove.100d.txt". A file
    that is mapped must not be changed in place while it is in use.

    Args:
        path: The file to open.
        limit: Read only so many words, from the commonest on.
        format: Read this format, whatever the file looks like.
        vocab: Take the words' counts from the C tool's vocabulary file.
        encoding: The encoding of another tool's words. By default, it is detected.
        mmap: Whether to map the file. By default, one of over 500 MB is, but not on Windows.
    """
    if vocab is None:
        return Vectors._of(read_vectors(path, limit=limit, format=format, mapped=mmap, encoding=encoding))
    model = read_vectors(path, format=format, mapped=mmap, encoding=encoding)  # only the counts tell the commonest
    return Vectors._of(with_counts(model, vocab, limit, encoding))


class Vectors:
    """These are word vectors. `w2v.train` and `w2v.load` make them, and so do a list of words and a matrix.

    `vectors[word]` is a word's vector, and `vectors[words]` a matrix. They and `word in vectors` go by the exact
    spelling. The methods also try a word's normal form, another case and its segments (see `resolve`), and then its
    subwords if the model has them.
    An unknown word raises a W2VError that is also a KeyError.
    """

    def __init__(self, words: Iterable[Word], matrix: "ArrayLike") -> None:
        """Make vectors from words and a copy of their matrix.

        Args:
            words: The words, commonest first.
            matrix: A row of numbers for each word.
        """
        self._model = as_model(as_words(words), matrix)

    @classmethod
    def _of(cls, model: Model) -> "Vectors":
        vectors = cls.__new__(cls)
        vectors._model = model
        return vectors

    @cached_property
    def _lexicon(self) -> Lexicon:
        return Lexicon(self._model)

    @cached_property
    def words(self) -> list[str]:
        """These are the words, commonest first, unless training was told to `keep_order`."""
        return list(self._model.words)

    @property
    def matrix(self) -> np.ndarray:
        """This is a read-only float32 row for each word, which is not normalised."""
        self._model.verify("vectors")
        view = self._model.vectors.view()
        view.flags.writeable = False
        return view

    @property
    def counts(self) -> np.ndarray | None:
        """This has how often the corpus had each word. It is None for other tools' vectors."""
        return self._model.counts

    @property
    def runs(self) -> list["Vectors"]:
        """These are the single runs, if the model is the mean of several. They are not rotated onto it."""
        return [Vectors._of(run.model) for run in self._lexicon.runs]

    @property
    def dim(self) -> int:
        """This is how many numbers each vector has."""
        return self._model.dim

    def __len__(self) -> int:
        return len(self._model.words)

    def __iter__(self) -> Iterator[str]:
        return iter(self._model.words)

    def __contains__(self, word: object) -> bool:
        return isinstance(word, str | Integral) and str(word) in self._lexicon.words

    def __getitem__(self, word: OneOrMore) -> np.ndarray:
        vector = self._model.matrix[list(map(self.index, as_words(word)))]
        vector = vector[0] if isinstance(word, str | Integral) else vector
        vector.flags.writeable = False
        return vector

    def __reduce__(self) -> tuple[Any, ...]:
        return Vectors._of, (self._model,)

    def __repr__(self) -> str:
        return f"<w2v.Vectors: {len(self):,} words, {self.dim} dimensions>"

    def index(self, word: Word) -> int:
        """Return the row of exactly this word.

        Args:
            word: A word. An integer stands for its decimal string.
        """
        row = self._lexicon.words.find(as_word(word))
        if row is None:
            raise unknown_error(self._lexicon, [as_word(word)])
        return row

    def resolve(self, word: Word) -> list[str]:
        """Return the model's words that a query for `word` would use, or none.

        The first that exists: the word itself, its normal form or phrase, another case, all of its segments.

        Args:
            word: A word. An integer stands for its decimal string.
        """
        return self._lexicon.resolve(as_word(word))

    def read_as(self, *words: OneOrMore) -> ReadAs:
        """Return what `resolve` gives for each word, and with subwords, which of the words are "composed" from those.

        Args:
            words: One or more words, or lists of them.
        """
        found = ReadAs(read_as={word: self._lexicon.resolve(word) for word in as_words(*words)})
        if self._model.subwords:
            found["composed"] = self._lexicon.composed_among(found["read_as"])
        return found

    def count(self, word: Word) -> int | None:
        """Return how often the corpus had exactly this word. None if it has no row, or if there are no counts.

        Args:
            word: A word. An integer stands for its decimal string.
        """
        return self._lexicon.count(as_word(word))

    def vector(self, word: OneOrMore) -> np.ndarray:
        """Return the mean vector of what `word` resolves to, or else one composed from its subwords.

        A list gives a matrix.

        Args:
            word: A word. An integer stands for its decimal string.
        """
        matrix = self._lexicon.vectors(require_matches(self._lexicon, as_words(word)))
        return matrix[0] if isinstance(word, str | Integral) else matrix

    def similar(
        self,
        *words: OneOrMore | np.ndarray,
        minus: OneOrMore = (),
        top: int = 10,
        among: OneOrMore | None = None,
        rank: Rank | None = None,
        min_seen: int | None = None,
        exclude: OneOrMore = (),
        weights: Iterable[float] | None = None,
        skip_unknown: bool = False,
    ) -> Ranking:
        """Return (word, cosine) for the words nearest to the sum of `words` less `minus`, or to one array of numbers.

        The inputs are left out of the answers.

        Args:
            words: One or more words, which are added up, or one array of numbers.
            minus: Words to subtract.
            top: How many words to show.
            among: Rank only these words.
            rank: reliable lists a rare word only if it is clearly near. cosine lists the nearest. The default is the
                model's own.
            min_seen: Answer only with words that the corpus had at least so many times.
            exclude: Never answer with these words.
            weights: A weight for each word that is added.
            skip_unknown: Answer from the words that the model has.
        """
        query, search = as_query(words, minus, weights, self._model), _search(top, among, rank, min_seen, exclude)
        return next(nearest_to_one(self._lexicon, query, search, skip_unknown=skip_unknown).rankings)

    def similar_batch(
        self,
        queries: Iterable[OneOrMore] | np.ndarray,
        *,
        top: int = 10,
        among: OneOrMore | None = None,
        rank: Rank | None = None,
        min_seen: int | None = None,
        exclude: OneOrMore | Iterable[Iterable[Word]] = (),
        weights: Iterable[Iterable[float]] | None = None,
        skip_unknown: bool = False,
    ) -> list[Ranking]:
        """Return what `similar` would for each query, or each row of a matrix, many times faster than a loop.

        A query with an unknown word gets an empty list, unless `skip_unknown`.

        Args:
            queries: Words or lists of words, or a matrix with a query in each row.
            top: How many words to show.
            among: Rank only these words.
            rank: reliable lists a rare word only if it is clearly near. cosine lists the nearest. The default is the
                model's own.
            min_seen: Answer only with words that the corpus had at least so many times.
            exclude: Words for all the queries, or a list of them for each.
            weights: A list of weights for each query.
            skip_unknown: Answer from the words that the model has.
        """
        asked, excluded = as_queries(queries, weights, exclude, self.dim)
        found = nearest(self._lexicon, asked, _search(top, among, rank, min_seen, excluded), skip_unknown=skip_unknown)
        if found.unknown:
            warn_of_unknown(found.unknown, are_skipped=skip_unknown)
        return list(found.rankings)

    def neighbours(
        self,
        *words: OneOrMore,
        minus: OneOrMore = (),
        top: int = 10,
        among: OneOrMore | None = None,
        rank: Rank | None = None,
        min_seen: int | None = None,
        exclude: OneOrMore = (),
        weights: Iterable[float] | None = None,
        skip_unknown: bool = False,
    ) -> list[Neighbour]:
        """Return the words of `similar`, with all that `w2v similar` shows of each: its count, and any `stability`.

        Args:
            words: One or more words, or lists of them.
            minus: Words to subtract.
            top: How many words to show.
            among: Rank only these words.
            rank: reliable lists a rare word only if it is clearly near. cosine lists the nearest. The default is the
                model's own.
            min_seen: Answer only with words that the corpus had at least so many times.
            exclude: Never answer with these words.
            weights: A weight for each word that is added.
            skip_unknown: Answer from the words that the model has.
        """
        query, search = as_query(words, minus, weights, self._model), _search(top, among, rank, min_seen, exclude)
        found = nearest_to_one(self._lexicon, query, search, skip_unknown=skip_unknown)
        return next(answers.with_facts(self._lexicon, found, search))

    def neighbours_batch(
        self,
        lines: Iterable[Word],
        *,
        minus: OneOrMore = (),
        top: int = 10,
        among: OneOrMore | None = None,
        rank: Rank | None = None,
        min_seen: int | None = None,
        exclude: OneOrMore = (),
        skip_unknown: bool = False,
    ) -> Iterator[Answer]:
        """Yield the `neighbours` of each line, which is a word or a sum such as "king - man + woman", as they are
        found.

        A line with an unknown word has none, and the error for such words is raised after the last answer.

        Args:
            lines: Each is a word, or a sum such as "king - man + woman".
            minus: Words to subtract.
            top: How many words to show.
            among: Rank only these words.
            rank: reliable lists a rare word only if it is clearly near. cosine lists the nearest. The default is the
                model's own.
            min_seen: Answer only with words that the corpus had at least so many times.
            exclude: Never answer with these words.
            skip_unknown: Answer from the words that the model has.
        """
        search = _search(top, among, rank, min_seen, exclude)
        return answers.answer_lines(self._lexicon, as_words(lines), as_words(minus), search, skip_unknown=skip_unknown)

    def stability(
        self,
        *words: OneOrMore,
        minus: OneOrMore = (),
        top: int = 10,
        rank: Rank | None = None,
        min_seen: int | None = None,
    ) -> list[Neighbour]:
        """Return the words of `similar` for a model trained with `runs`, each with how far the runs agree on it.

        "spread" is the standard deviation of its cosine, and "in_runs" how many runs list it. That does not cover the
        choice of texts.

        Args:
            words: One or more words, or lists of them.
            minus: Words to subtract.
            top: How many words to show.
            rank: reliable lists a rare word only if it is clearly near. cosine lists the nearest. The default is the
                model's own.
            min_seen: Answer only with words that the corpus had at least so many times.
        """
        answers.require_runs(self._lexicon)
        return self.neighbours(*words, minus=minus, top=top, rank=rank, min_seen=min_seen)

    def pair_stability(self, a: Word, b: Word) -> PairStability:
        """Return the "spread" of `similarity` over a model's `runs`, and in how many `b` is among the nearest of `a`.

        Args:
            a: The first word.
            b: The second word.
        """
        answers.require_runs(self._lexicon)
        return answers.pair_stability(self._lexicon, as_word(a), as_word(b))

    def axis(
        self,
        *words: OneOrMore,
        plus: OneOrMore,
        minus: OneOrMore,
        top: int = 10,
        among: OneOrMore | None = None,
        rank: Rank | None = None,
        min_seen: int | None = None,
    ) -> list[Placed]:
        """Place `words` on the line from `minus` to `plus`, or without any, list the `top` at each of its ends.

        Each "word" has its "score", a cosine; its "count"; and its "spread", if the model was trained with `runs`.

        Args:
            words: One or more words, or lists of them.
            plus: The words of the positive end.
            minus: The words of the negative end.
            top: How many words to show.
            among: Rank only these words.
            rank: reliable lists a rare word only if it is clearly near. cosine lists the nearest. The default is the
                model's own.
            min_seen: Answer only with words that the corpus had at least so many times.
        """
        search = _search(top, among, rank, min_seen)
        return answers.axis(self._lexicon, as_words(*words), as_words(plus), as_words(minus), search)

    def analogy(
        self,
        a: Word,
        b: Word,
        c: Word,
        *,
        top: int = 10,
        method: Method = "add",
        among: OneOrMore | None = None,
        rank: Rank | None = None,
        min_seen: int | None = None,
        exclude: OneOrMore = (),
    ) -> Ranking:
        """Solve a : b :: c : ?, by the cosine with b - a + c ("add") or by 3CosMul ("mul"). The inputs are left out.

        Args:
            a: The first word.
            b: The second word.
            c: The third word.
            top: How many words to show.
            method: Rank by 3CosAdd (add) or by 3CosMul (mul).
            among: Rank only these words.
            rank: reliable lists a rare word only if it is clearly near. cosine lists the nearest. The default is the
                model's own.
            min_seen: Answer only with words that the corpus had at least so many times.
            exclude: Never answer with these words.
        """
        search = _search(top, among, rank, min_seen, exclude)
        return analogy(self._lexicon, as_word(a), as_word(b), as_word(c), method, search)

    def similarity(self, a: Word, b: Word) -> float:
        """Return the cosine of two words.

        Args:
            a: The first word.
            b: The second word.
        """
        return similarity(self._lexicon, as_word(a), as_word(b))

    def odd(self, *words: OneOrMore) -> str:
        """Return the word that fits the others least.

        Args:
            words: One or more words, or lists of them.
        """
        return self.centrality(*words)[0][0]

    def centrality(self, *words: OneOrMore) -> Ranking:
        """Return (word, cosine with the mean of them all), starting with the word that fits the others least.

        Args:
            words: One or more words, or lists of them.
        """
        return odd(self._lexicon, as_words(*words))

    def evaluate(
        self, path: StrPath, *, restrict: int = 300_000, case_sensitive: bool = False, encoding: str | None = None
    ) -> AnalogyScores | PairScores:
        """Score a file of analogies or word pairs, using the `restrict` commonest words (0 for all).

        Args:
            path: A file of analogies, or of word pairs with their scores.
            restrict: Use only so many of the commonest words, in questions and answers. 0 is all.
            case_sensitive: Tell Paris from paris.
            encoding: The file's encoding. By default, it is detected.
        """
        from w2v.analysis.evaluate import evaluate

        return evaluate(self._lexicon, path, restrict=restrict, case_sensitive=case_sensitive, encoding=encoding)

    def evaluate_next_item(
        self, log: Any, *, top: int = 10, rank: Rank | None = None, min_seen: int | None = None, **reading: Any
    ) -> NextItemScores:
        """Score how well the model foretells the last item of each sequence, beside the commonest items and item-kNN.

        `log` is any source of `w2v.train`, and `reading` its options for that, such as `field` and `group_by`.

        Args:
            log: Events or lists of items, as for train.
            top: How many items to offer.
            rank: reliable lists a rare word only if it is clearly near. cosine lists the nearest. The default is the
                model's own.
            min_seen: Answer only with words that the corpus had at least so many times.
            reading: Options of train for reading files, such as field, markup and encoding.
        """
        from w2v.analysis.next_item import next_item
        from w2v.corpus.options import Reading

        (options,) = grouped("evaluate_next_item", reading, Reading)
        return next_item(self._lexicon, log, options, top, Filter(rank=rank, min_seen=min_seen))

    def tokenize(self, text: str) -> list[str]:
        """Return the words of `text`, as the model's corpus was read, with its phrases.

        Other tools' vectors use `words`.

        Args:
            text: One string.
        """
        from w2v.query.embed import tokenizer_for

        if not isinstance(text, str):
            raise W2VError(f"tokenize takes one string, not {type(text).__name__}.")
        return tokenizer_for(self._lexicon, None).split(text)

    def embed(
        self,
        texts: Iterable[str | Iterable[Word]] | Any,
        *,
        weighting: Weighting | None = None,
        tokenizer: TokenizerName | None = None,
        field: str | int | Sequence[str | int] | None = None,
    ) -> np.ndarray:
        """Return a row for each text: the "mean" of its words, or their "sif" mean, which plays down common words.

        An index of documents has the weighting "idf" too, which is its default.

        A text is a string, or a list of tokens, which are taken as they are. With `field`, `texts` is a pandas,
        Polars or Arrow table.

        Args:
            texts: Any iterable of strings, such as a column of a data frame.
            weighting: mean; sif, which plays down common words; or idf, for an index.
            tokenizer: For other tools' vectors, which have none of their own.
            field: The column of texts in a table, or a list of them.
        """
        from w2v.query.embed import batches_in, describe_coverage, embed

        matrix, coverage = embed(self._lexicon, batches_in(texts, field), weighting=weighting, tokenizer=tokenizer)
        inform(describe_coverage(coverage))
        return matrix

    def embed_file(
        self,
        path: StrPath,
        *,
        weighting: Weighting | None = None,
        tokenizer: TokenizerName | None = None,
        **reading: Any,
    ) -> tuple[np.ndarray, Coverage]:
        """Embed each line of a file, row of a table or file of a folder.

        Return the matrix, and how many words were known.

        `reading` is the options of `w2v.train` for reading files, apart from those for a log of events.

        Args:
            path: A file of lines, a table, or a folder.
            weighting: mean; sif, which plays down common words; or idf, for an index.
            tokenizer: For other tools' vectors, which have none of their own.
            reading: Options of train for reading files, such as field, markup and encoding.
        """
        from w2v.query.embed import embed_file

        return embed_file(self._lexicon, path, reading, weighting=weighting, tokenizer=tokenizer)

    def cluster(self, k: int, *, top: int = 10, seed: int = 1) -> list[Cluster]:
        """Group the words by spherical k-means.

        Each group has its "size", its `top` "central" words, and all its "words".

        Args:
            k: How many clusters to make.
            top: How many central words to name for each.
            seed: Another seed gives other clusters.
        """
        from w2v.query.cluster import cluster

        return cluster(self._model, k, top=top, seed=seed)

    def compare(
        self,
        other: "Vectors",
        *,
        top: int = 20,
        word: Word | None = None,
        rank: Rank | None = None,
        min_seen: int | None = None,
    ) -> Differences:
        """Return how far the two models agree, and the `top` words whose use differs most, or just `word`.

        Args:
            other: The other vectors.
            top: How many words to show.
            word: Show only this word.
            rank: reliable lists a rare word only if it is clearly near. cosine lists the nearest. The default is the
                model's own.
            min_seen: Answer only with words that the corpus had at least so many times.
        """
        from w2v.analysis.compare import Comparison

        word_filter, text = Filter(rank=rank, min_seen=min_seen), None if word is None else as_word(word)
        return Comparison(self._lexicon, other._lexicon).report(top=top, word=text, word_filter=word_filter)

    def aligned_to(self, other: "Vectors") -> "Vectors":
        """Return these vectors, rotated onto `other` by their shared words (orthogonal Procrustes).

        Args:
            other: The other vectors.
        """
        from w2v.analysis.compare import Comparison

        return Vectors._of(Comparison(other._lexicon, self._lexicon).aligned())

    def with_subwords(self, *, keep_vectors: bool = False, progress: bool = False) -> "Vectors":
        """Return these vectors with character n-grams fitted to them, which give unseen words a vector.

        The words' own vectors are refined by their n-grams too, unless `keep_vectors`.

        Args:
            keep_vectors: Leave the known words' vectors as they are.
            progress: Draw a progress bar.
        """
        from w2v.analysis.subwords import add_subwords, require_room

        require_room(self._lexicon.words, self.dim)
        with progress_bars(progress):
            return Vectors._of(add_subwords(self._model, keep_vectors=keep_vectors))

    def plot(
        self,
        *words: OneOrMore,
        top: int = 8,
        path: StrPath | None = None,
        rank: Rank | None = None,
        min_seen: int | None = None,
        force: bool = False,
    ) -> "Figure":
        """Draw the words and the `top` neighbours of each, and return the matplotlib figure. With `path`, save it too.

        Args:
            words: One or more words, or lists of them.
            top: Neighbours for each word.
            path: A .png or .svg file.
            rank: reliable lists a rare word only if it is clearly near. cosine lists the nearest. The default is the
                model's own.
            min_seen: Answer only with words that the corpus had at least so many times.
            force: Replace an existing file, even if it is of another kind.
        """
        from w2v.analysis.plots import plot_words

        return plot_words(self._lexicon, as_words(*words), top, Filter(rank=rank, min_seen=min_seen), path, force)

    def plot_loss(self, *, path: StrPath | None = None, force: bool = False) -> "Figure":
        """Draw the mean loss of each epoch, and return the matplotlib figure. With `path`, save it too.

        Args:
            path: A .png or .svg file.
            force: Replace an existing file, even if it is of another kind.
        """
        from w2v.analysis.plots import plot_loss

        return plot_loss(self._model.losses, path, force)

    def save_map(
        self,
        path: StrPath,
        *,
        size: int = 10_000,
        title: str = "Word map",
        rank: Rank | None = None,
        min_seen: int | None = None,
        force: bool = False,
    ) -> None:
        """Write one offline web page with a map of the `size` commonest words.

        Args:
            path: The page to write.
            size: How many of the commonest words to show.
            title: The page's heading.
            rank: reliable lists a rare word only if it is clearly near. cosine lists the nearest. The default is the
                model's own.
            min_seen: Answer only with words that the corpus had at least so many times.
            force: Replace an existing file, even if it is of another kind.
        """
        from w2v.analysis.map import write_map

        write_map(
            path, self._lexicon, size=size, title=title, word_filter=Filter(rank=rank, min_seen=min_seen), force=force
        )

    def info(self) -> Info:
        """Return the model's size, and how it was trained. The whole file is read, to check that it is not damaged."""
        return describe(self._model)

    def save(
        self,
        path: StrPath,
        format: Writable | None = None,
        *,
        min_count: int | None = None,
        normalize: bool = False,
        slim: bool = False,
        vocab: StrPath | None = None,
        bits: Bits | None = None,
        force: bool = False,
    ) -> None:
        """Write the vectors to a file. It replaces only one of its own kind, unless `force`.

        Without `format`, the extension decides: .w2v, .txt or .vec (text), .bin (binary), .tsv (projector), .npy or
        .parquet. One that names some other format, as .csv does, is refused, and the rest give a w2v model. The format
        model2vec is a folder, which has the tokenizer too.

        Args:
            path: The file to write.
            format: The format to write. By default, the extension chooses it.
            min_count: Drop the words that were seen fewer times than this.
            normalize: Scale each vector to length 1.
            slim: Drop what only further training needs, and an index's documents.
            vocab: Write the words' counts to this file, as the C tool does.
            bits: Keep 16, 8 or 4 bits of each number, in a slim w2v model.
            force: Replace an existing file, even if it is of another kind.
        """
        from w2v.formats.writing import check_name, format_of, write_vectors

        chosen = format or format_of(path) or "w2v"
        check_name(path, chosen, force=force or format is not None)
        model = self._model.detached() if chosen == "model2vec" else self._model
        model = model if min_count is None else model.seen_at_least(whole("min_count", min_count, least=1))
        model = model.normalized() if normalize else model
        if chosen == "model2vec":
            from w2v.query.exporting import export_model2vec

            if bits or vocab:
                raise W2VError("A model2vec folder takes neither `bits=` nor a file of counts. Leave them out.")
            export_model2vec(path, model, self._model, force=force)
            return
        write_vectors(path, model.detached().slim() if slim else model, chosen, bits=bits, vocab=vocab, force=force)


def _search(
    top: int, among: OneOrMore | None, rank: Rank | None, min_seen: int | None, exclude: OneOrMore = ()
) -> Search:
    listed = None if among is None else as_words(among)
    return Search(top, Filter(rank=rank, min_seen=min_seen), listed, as_words(exclude))
