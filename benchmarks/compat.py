"""One script, with gensim's import and with w2v.compat's.

    python benchmarks/compat.py CORPUS ANALOGIES PAIRS

The corpus is in memory as lists of tokens, and each side has its defaults. The time is that of making the model, which
counts the vocabulary and trains. Each run is a fresh process.
"""

import json
import statistics
import sys

from contenders import arguments
from timing import run

SCRIPT = """
import json, sys, time
from {home} import Word2Vec

corpus, analogies, pairs, workers = sys.argv[1:]
sentences = [line.split() for line in open(corpus, encoding="utf-8")]
start = time.perf_counter()
model = Word2Vec(sentences, workers=int(workers))
seconds = time.perf_counter() - start
accuracy, (_, spearman, _) = model.wv.evaluate_word_analogies(analogies, 30_000)[0], model.wv.evaluate_word_pairs(pairs)
print(json.dumps([seconds, accuracy, spearman[0]]))
"""

if __name__ == "__main__":
    args, results = arguments(__doc__).parse_args(), {"gensim.models": [], "w2v.compat": []}
    for _ in range(args.repeats):
        for home, runs in results.items():
            done = run(
                [sys.executable, "-c", SCRIPT.format(home=home), args.corpus, args.analogies, args.pairs, args.threads]
            )
            runs.append([*json.loads(done.stdout), done.peak_mb])
    medians = {home: list(map(statistics.median, zip(*runs, strict=True))) for home, runs in results.items()}
    print(f"| From | Seconds | Against gensim | Analogies | Word pairs | Peak MB |\n{'|---' * 6}|")
    for home, (seconds, accuracy, spearman, peak) in medians.items():
        ratio = medians["gensim.models"][0] / seconds
        print(f"| {home} | {seconds:.1f} | {ratio:.1f}× | {accuracy:.1%} | {spearman:.3f} | {peak:.0f} |")
