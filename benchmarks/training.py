"""Training beside gensim and fastText: whole processes, from text file to saved vectors.

python benchmarks/training.py CORPUS ANALOGIES PAIRS [--only PART...] [--release FOLDER] [--chart FILE]
"""

import gzip
import shutil
import tempfile
from collections import Counter
from functools import partial
from pathlib import Path

from contenders import (
    NATIVE_FASTTEXT,
    RATES,
    arguments,
    equal,
    fasttext,
    fasttext_with,
    gensim,
    ours,
    race,
    release,
    show,
    without,
)
from timing import median, run

PRESETS = ("fast", "default", "best")
OTHER_RUNS = ({"preset": "fast", "epochs": 1}, {"preset": "fast", "subwords": True}, {"subwords": True})
BESIDE_RELEASE = ({}, {"preset": "fast"}, {"subwords": True}, {"preset": "best"}, {"dim": 300}, equal())
TUNED_GENSIM = {"window": 10, "negatives": 10, "sample": 1e-4, "noise_power": 0.5, "lr": 0.08}
PARTS = (
    "release",
    "cbow",
    "skipgram",
    "dim300",
    "hierarchical",
    "presets",
    "small",
    "short-lines",
    "gzip",
    "tenfold",
    "large",
    "first-run",
)


def same_work(title, args, folder, settings, corpus=None, peers=None):
    peers = peers or ([gensim, fasttext] if settings["algorithm"] in args.fasttext else [gensim])
    earlier = None if "objective" in settings else args.release
    tools = {"w2v": ours, "release": partial(release, earlier)} | {peer.__name__: peer for peer in peers}
    contenders = {
        name: tool(corpus or args.corpus, folder / name, args.threads, settings) for name, tool in tools.items()
    }
    quick = settings == equal() and (corpus or args.corpus).stat().st_size <= args.corpus.stat().st_size
    slow = dict.fromkeys(["fasttext"] if quick else ["fasttext", "gensim"], args.slow_repeats)
    results = race(contenders, args, slow)
    show(title, results, "gensim")
    return results


def presets(title, args, folder, corpus, names):
    """Each tool with its own defaults, and on the whole corpus, each peer also with the settings that suit it best."""
    contenders = {f"w2v {name}": ours(corpus, folder / "w2v", args.threads, {"preset": name}) for name in names}
    peers = {"gensim defaults": gensim(corpus, folder / "gensim", args.threads, {})}
    if names == PRESETS:
        contenders |= {
            label_of(settings): ours(corpus, folder / "w2v", args.threads, settings) for settings in OTHER_RUNS
        }
        peers["gensim tuned"] = gensim(corpus, folder / "gensim", args.threads, TUNED_GENSIM)
        for algorithm in args.fasttext:
            peers[f"fasttext {algorithm}, subwords"] = fasttext_with(
                corpus, folder / "fasttext", args.threads, model=algorithm
            )
    results = race(contenders | peers, args, dict.fromkeys(peers, args.slow_repeats) if names == PRESETS else None)
    show(title, results, "gensim defaults")
    time_to_quality(results)
    return results


def label_of(settings):
    flags = [f"--{name} {value}".removesuffix(" True") for name, value in without(settings, "preset").items()]
    return " ".join(["w2v", settings.get("preset", "default"), *flags])


def beside_release(args, folder, corpus, runs):
    for settings in runs:
        tools = {"release": partial(release, args.release), "w2v": ours}
        contenders = {name: tool(corpus, folder / name, args.threads, settings) for name, tool in tools.items()}
        show(label_of(settings), race(contenders, args), "release")


def time_to_quality(results):
    """For each peer, w2v's quickest run that is better on both scores."""
    by_speed = sorted((name for name in results if name.startswith("w2v")), key=lambda name: results[name].seconds)
    for peer in (name for name in results if name.startswith(("gensim", "fasttext"))):
        goal = results[peer]
        better = [
            name for name in by_speed if results[name].analogies > goal.analogies and results[name].pairs > goal.pairs
        ]
        if better:
            seconds = results[better[0]].seconds
            print(f"{better[0]} passes {peer} in {seconds:.1f} s, which is {goal.seconds / seconds:.0f} times as fast.")
        else:
            print(f"No run passes {peer}.")


def beside_plain(title, args, folder, corpus, settings, repeats=None):
    plain, other = (
        ours(*given)
        for given in [
            (args.corpus, folder / "w2v", args.threads, equal()),
            (corpus, folder / "w2v", args.threads, settings),
        ]
    )
    show(
        title,
        race({"plain": plain, title: other}, args, {"plain": repeats, title: repeats} if repeats else None),
        "plain",
    )


def with_large_vocabulary(corpus, path, size=2_000_000):
    """The corpus, and then a copy in which its rarer words are split into new ones, each seen five times."""
    lines = corpus.read_bytes().splitlines()
    counts = Counter(word for line in lines for word in line.split())
    wanted, split, seen = size - sum(count >= 5 for count in counts.values()), set(), Counter()
    for word, count in reversed(counts.most_common()):
        if wanted > 0:
            split.add(word)
            wanted -= count // 5

    def renamed(word):
        seen[word] += 1
        return b"%s0%d" % (word, seen[word] % max(counts[word] // 5, 1)) if word in split else word

    path.write_bytes(b"\n".join([*lines, *(b" ".join(map(renamed, line.split())) for line in lines)]))


def first_run(args, folder):
    """The README's first command, and the same with phrases and subwords. Every run compiles its kernels."""
    sample = Path(__file__).parents[1] / "data" / "sample.txt"
    for settings in ({}, {"phrases": True, "subwords": True}):
        command = ours(sample, folder / "w2v", args.threads, settings).command
        typical = median([run(command) for _ in range(args.repeats)])
        print(f"The sample with {settings}: {typical.seconds:.1f} s and {typical.peak_mb:.0f} MB.")


def chart(path, points):
    from matplotlib.figure import Figure

    axes = Figure(figsize=(7.2, 4), dpi=110, layout="constrained").subplots()
    line = [points[f"w2v {name}"] for name in PRESETS]
    axes.plot([r.seconds for r in line], [r.analogies for r in line], color="#1f6fb4", linewidth=1)
    for name, r in points.items():
        color = "#1f6fb4" if name.startswith("w2v") else "#666666"
        axes.scatter(r.seconds, r.analogies, color=color)
        is_left = name.startswith("fasttext")
        offset = (
            -7 if is_left else 7,
            {"w2v fast": -11, "w2v fast --subwords": -7, "fasttext skipgram, subwords": -11}.get(name, -2),
        )
        axes.annotate(
            name,
            (r.seconds, r.analogies),
            offset,
            textcoords="offset points",
            ha="right" if is_left else "left",
            color=color,
        )
    axes.set(xscale="log", xlabel="Seconds, from text file to saved vectors", ylabel="Analogies answered correctly (%)")
    axes.set_xticks(ticks := [2, 5, 10, 30, 100, 300, 1000], [f"{tick:,}" for tick in ticks])
    axes.margins(0.13)
    axes.minorticks_off()
    axes.spines[["top", "right"]].set_visible(False)
    axes.figure.savefig(path)


def main(args, folder):
    small = folder / "small.txt"
    with args.corpus.open("rb") as file:
        small.write_bytes(file.read(6_000_000))
    warm_up = ours(small, folder / "w2v", args.threads, equal(epochs=1)).command
    run(warm_up)
    if args.release:
        run(release(args.release, small, folder / "w2v", args.threads, equal(epochs=1)).command)
        if "release" in args.only:
            beside_release(args, folder, args.corpus, BESIDE_RELEASE)
    if "presets" in args.only:
        points = presets("Own defaults", args, folder, args.corpus, PRESETS)
        if args.chart:
            chart(args.chart, points)
    for algorithm in (name for name in RATES if name in args.only):
        same_work(algorithm, args, folder, equal(algorithm))
    other_settings(args, folder, small)
    other_corpora(args, folder, small)


def other_settings(args, folder, small):
    if "dim300" in args.only:
        same_work("CBOW, dim 300", args, folder, equal(dim=300), peers=[gensim])
    for algorithm in RATES if "hierarchical" in args.only else ():
        settings = without(equal(algorithm), "negatives", "noise_power")
        changes = {"objective": "hierarchical", "epochs": 5 if algorithm == "cbow" else 1}
        same_work(f"{algorithm}, hierarchical", args, folder, settings | changes, peers=[gensim])
    if "small" in args.only:
        presets("First 6 MB", args, folder, small, ["default"])
    if "first-run" in args.only:
        first_run(args, folder)


def other_corpora(args, folder, small):
    other = folder / "other"
    if "short-lines" in args.only:
        words = small.read_bytes().split()
        other.write_bytes(b"\n".join(b" ".join(words[at : at + 3]) for at in range(0, len(words), 3)))
        same_work("First 6 MB in three-word lines", args, folder, equal(), other, [gensim])
    if "gzip" in args.only:
        other.write_bytes(gzip.compress(args.corpus.read_bytes(), 6))
        beside_plain("gzip", args, folder, other, equal())
    if "tenfold" in args.only:
        with other.open("wb") as file:
            for _ in range(10):
                with args.corpus.open("rb") as source:
                    shutil.copyfileobj(source, file)
        beside_plain("ten times over", args, folder, other, equal(min_count=50), args.slow_repeats)
    if "large" in args.only:
        with_large_vocabulary(args.corpus, other)
        same_work("2 million words", args, folder, equal(), other, [gensim])
        if args.release:
            beside_release(args, folder, other, [{}])


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--slow-repeats", type=int, default=3, help="for fastText, tenfold and gensim's slowest runs")
    parser.add_argument("--fasttext", nargs="*", default=list(RATES), help=f"its algorithms. Run: {NATIVE_FASTTEXT}")
    parser.add_argument("--release", type=Path, metavar="FOLDER", help="an earlier checkout, to run beside this one")
    parser.add_argument("--chart", type=Path, help="draw quality against time; needs the presets part")
    with tempfile.TemporaryDirectory() as scratch:
        main(parser.parse_args(), Path(scratch))
