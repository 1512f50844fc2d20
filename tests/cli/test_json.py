"""The documented JSON keys. Users depend on them: add keys, and never rename or remove one."""

import json

import pytest

SIMILAR = "query read_as neighbours neighbours.word neighbours.cosine neighbours.count"
EVAL = "results results.file results.kind results.answered results.total results.words results.case_sensitive"
KEYS = {
    "similar king": SIMILAR,
    "shell": SIMILAR,
    "similar --batch -": """unknown results results.query
        results.neighbours results.neighbours.word results.neighbours.cosine results.neighbours.count""",
    "analogy man king woman": "query read_as method answers answers.word answers.score answers.count",
    "similarity king queen": "a b read_as cosine",
    "axis king --plus woman --minus man": "plus minus read_as words words.word words.score words.count words.spread",
    "odd man king queen": "odd read_as words words.word words.cosine",
    "vector king": "read_as vectors vectors.word vectors.vector",
    "info": "file words dim tokens phrases rank subwords tokenizer settings losses",
    "subwords model.w2v -o out.w2v": "file words dim tokens phrases rank subwords tokenizer settings losses",
    "convert model.w2v out.txt": "files format words dim",
    "embed -": "file dim lines empty_lines tokens known_tokens",
    "cluster -k 2": "clusters clusters.size clusters.central clusters.words",
    "compare model.w2v model.w2v": """shared compared overlap threshold changed words words.word words.change
        words.score words.within_noise words.overlap words.neighbours_a words.neighbours_b""",
    "eval analogies": f"""{EVAL} results.accuracy results.correct results.sections results.sections.name
        results.sections.accuracy results.sections.correct results.sections.answered results.sections.total""",
    "eval pairs": f"""{EVAL} results.spearman results.pearson results.segmented
        results.with_segments results.with_segments.spearman results.with_segments.pearson""",
}
OPEN_ENDED = {"read_as", "tokenizer", "settings"}


def keys_of(value, prefix=""):
    if isinstance(value, list):
        return {key for item in value for key in keys_of(item, prefix)}
    if not isinstance(value, dict):
        return set()
    inner = (keys_of(item, f"{prefix}{key}.") for key, item in value.items() if key not in OPEN_ENDED)
    return {prefix + key for key in value}.union(*inner)


@pytest.mark.parametrize("args", KEYS)
def test_the_json_keys_are_pinned(run, royal, tmp_path, args):
    (tmp_path / "analogies").write_text("man king woman queen\n")
    (tmp_path / "pairs").write_text("man king 1\n")
    done = run(*args.split(), "--json", input="king\n")
    assert keys_of(json.loads(done.stdout, parse_constant=pytest.fail)) == set(KEYS[args].split())


@pytest.mark.parametrize(
    "args", [args for args in KEYS if args.split()[0] not in ("info", "subwords", "convert", "cluster", "compare")]
)
def test_a_model_with_subwords_adds_keys(run, royal, tmp_path, args):
    (tmp_path / "analogies").write_text("man king woman queen\n")
    (tmp_path / "pairs").write_text("man king 1\n")
    run("subwords", royal, "-o", "sub.w2v")
    pairs = "results.composed results.with_subwords results.with_subwords.spearman results.with_subwords.pearson"
    added = {"eval pairs": pairs, "eval analogies": "", "embed -": "composed_tokens"}.get(args, "composed")
    done = run(*args.split(), "--json", "-m", "sub.w2v", input="king\n")
    assert keys_of(json.loads(done.stdout)) == set(f"{KEYS[args]} {added}".split())


def test_runs_and_logs_add_keys(run, sample, write):
    def keys(args):
        return keys_of(json.loads(run(*args.split(), "--json").stdout))

    run("train", sample, "--runs", 2, "--epochs", 1)
    assert keys("similar king") == {*SIMILAR.split(), "runs", "neighbours.spread", "neighbours.in_runs"}
    assert keys("similarity king queen") == {"a", "b", "read_as", "cosine", "runs", "spread", "in_runs"}
    scores = ["hit_rate", "mrr", "ndcg", "hit_rate_of_answered", "catalogue"]
    added = ["top", "popularity", "item_knn", *scores]
    added += [f"{baseline}.{name}" for baseline in ("popularity", "item_knn") for name in scores]
    common = set(EVAL.split()) - {"results.case_sensitive"}
    assert keys(f"eval-next-item {write('log', 'king queen')}") == {*common, *(f"results.{name}" for name in added)}
    assert "2/2" in run("similar", "king").stdout and "choice of texts" in run("similar", "king").stderr
