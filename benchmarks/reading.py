"""Text to vocabulary and ids, and finding phrases, beside gensim.

    python benchmarks/reading.py CORPUS

Each side is timed inside a fresh process, after its imports. w2v's time includes loading its compiled kernels.
"""

import argparse
import statistics
import sys

from timing import run

OURS = """
from w2v.corpus.ingest import ingest
from w2v.corpus.options import Reading, Tokenizing
from w2v.corpus.tokenizing import open_corpus
from w2v.corpus.vocabulary import Cutoff
from w2v.corpus.vocabulary import encode
start = time.perf_counter()
reader, plan = open_corpus(sys.argv[1], Reading(), Tokenizing(phrases={phrases}))
counter, vocabulary, tokenizer, _ = ingest(reader.read(), plan, reader.reading, Cutoff(5))
corpus = encode(counter, vocabulary)
print(time.perf_counter() - start, len(tokenizer.phrases or corpus.vocabulary.words))
"""
VOCABULARY = """
from gensim.models import Word2Vec
start = time.perf_counter()
model = Word2Vec()
model.build_vocab(corpus_file=sys.argv[1])
print(time.perf_counter() - start, len(model.wv))
"""
PHRASES = """
from gensim.models.phrases import Phrases
from gensim.models.word2vec import LineSentence
start = time.perf_counter()
phrases = Phrases(LineSentence(sys.argv[1]), min_count=10, threshold=0.55, scoring="npmi").freeze()
print(time.perf_counter() - start, len(phrases.phrasegrams))
"""


def compare(what, scripts, args):
    commands = [[sys.executable, "-c", "import sys, time" + script, args.corpus] for script in scripts]
    run(commands[0])
    turns = [[run(command).stdout.split() for command in commands] for _ in range(args.repeats)]
    ours, theirs = (statistics.median(float(turn[side][0]) for turn in turns) for side in (0, 1))
    found = " and ".join(count for _, count in turns[0])
    print(f"{what}: w2v {ours:.2f} s, gensim {theirs:.2f} s, {theirs / ours:.1f}x; they found {found}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    compare("Vocabulary", [OURS.format(phrases=False), VOCABULARY], options)
    compare("Phrases (w2v also joins them)", [OURS.format(phrases=True), PHRASES], options)
