import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import w2v
from w2v.corpus import token_table
from w2v.corpus.batches import Batch
from w2v.corpus.count import WordCounter, whole_tokens
from w2v.corpus.vocabulary import Cutoff, choose_words
from w2v.errors import W2VError, W2VWarning
from w2v.jit.tracing import traced
from w2v.text.tokenizer import Tokenizer
from w2v.training.ray.shards import deal

PARTS = st.sampled_from([*"aB é東 \n\t-_.'3\u00a0\u0301", "abcdefgh", "abcdefghijklmno", "--"])


@pytest.mark.filterwarnings("ignore::w2v.errors.W2VWarning")
@given(st.lists(PARTS).map("".join), st.sampled_from(["words", "whitespace"]))
def test_the_compiled_reader_agrees_with_the_tokenizer(lines_of, tmp_path_factory, text, name):
    path = tmp_path_factory.getbasetemp() / "any.txt"
    path.write_bytes(f"start {text}".encode())
    expected = [words for line in f"start {text}".split("\n") if (words := Tokenizer(name).split(line))]
    assert lines_of(path, name=name) == expected


def test_a_long_line_of_many_distinct_words_is_read_whole(lines_of, write, monkeypatch):
    monkeypatch.setattr("w2v.corpus.count.MAX_RAW", 20_000)
    words = [f"{'long' * (n % 7)}w{n % 90_000}" for n in range(250_000)]
    assert lines_of(write("a.txt", " ".join(words)), name="whitespace") == [words]


def test_rare_words_are_dropped_and_the_gaps_close(lines_of, write):
    assert lines_of(write("a.txt", "a x b\ny\n\nb a"), min_count=2) == [["a", "b"], ["b", "a"]]


def test_past_the_limit_the_rarest_words_are_pruned_with_a_warning(monkeypatch):
    monkeypatch.setattr("w2v.corpus.count.MAX_DISTINCT", 100)
    counter = WordCounter(Tokenizer())
    for block in range(10):
        counter.add([" ".join(f"the rare{block}x{n}" for n in range(60)).encode() + b"\n"])
    assert counter.words.size <= 100
    with pytest.warns(W2VWarning, match="pruned"):
        vocabulary = choose_words(counter, Cutoff(2))
    assert (vocabulary.words, vocabulary.counts.tolist()) == (["the"], [600])
    assert sum(np.count_nonzero(block == 0) for block in counter.spool.blocks()) == 600


def test_an_overlong_token_is_skipped_aloud_and_never_clipped(lines_of, write):
    with pytest.warns(W2VWarning, match="Skipped 1 token"):
        assert lines_of(write("a.txt", f"a {'x' * 10_001} {'y' * 10_000}")) == [["a", "y" * 10_000]]


def test_token_lists_are_used_as_given(lines_of):
    sentences = (sentence for sentence in [["New York", "a\nb", 7], np.array([7, -5]), iter(["É"])])
    assert lines_of(sentences) == [["New York", "a\nb", "7"], ["7", "-5"], ["É"]]


@pytest.mark.parametrize("source", [["the cat sat", "a dog ran"], [["a", "b"], "the cat"]])
def test_sentences_as_strings_get_told_how(lines_of, source):
    with pytest.raises(W2VError, match="lists of tokens"):
        lines_of(source)


@pytest.mark.parametrize("source", [[[1.5]], [[None]], [{"a"}], [3], 3, [["\ud800"]]], ids=ascii)
def test_other_things_are_not_tokens(lines_of, source):
    with pytest.raises(W2VError):
        lines_of(source)


def test_ids_stay_whole_unless_a_tokenizer_is_named(lines_of, write, caplog):
    with caplog.at_level("INFO", "w2v"):
        assert lines_of(path := write("a.txt", "SKU-12a 007 -5\n" * 5))[0] == ["SKU-12a", "007", "-5"]
    assert 'tokenizer="whitespace"' in caplog.text
    assert lines_of(path, name="words")[0] == ["sku", "12a", "007", "5"]


def test_prose_after_a_first_file_of_ids_is_not_read_as_ids(lines_of, write):
    paths = [write("a.txt", "SKU-1 SKU-2 SKU-3\n" * 40_000), write("b.txt", "The otter swims.\n" * 300_000)]
    with pytest.raises(W2VError, match=r"Some of the text is prose.*tokenizer=.words"):
        lines_of(paths)


@pytest.mark.parametrize(
    "line",
    ["吾輩は猫である。名前はまだ無い。", "我们今天去公园散步，天气非常好。", "วันนี้อากาศดีมากเราไปเดินเล่นที่สวน ด้วยกันไหม"],
    ids=["ja", "zh", "th"],
)
def test_unsegmented_text_gets_its_tokenizer_if_that_is_there(write, line, request, monkeypatch, caplog):
    path, code = write("a.txt", f"{line}\n" * 20), request.node.callspec.id
    pytest.importorskip({"ja": "fugashi", "zh": "rjieba", "th": "nlpo3"}[code], reason=f"needs the {code} extra")
    with caplog.at_level("INFO", "w2v"):
        assert w2v.count_words(path) == w2v.count_words(path, tokenizer=code)
    assert caplog.text.count(f'read with `tokenizer="{code}"') == 1 and ("base_forms" in caplog.text) == (code == "ja")
    assert w2v.docs.index(texts=[line] * 20, dim=4).vectors.info()["tokenizer"]["name"] == code
    with pytest.raises(W2VError, match=f'Pass `tokenizer="{code}"`\\.$'):
        w2v.count_words(path, tokenizer="words")
    monkeypatch.setattr("w2v.corpus.tokenizing.is_installed", lambda _: False)
    with pytest.raises(W2VError, match=f"needs the {code} extra"):
        w2v.count_words(path)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "line", ["吾輩 は 猫 で ある", "วันนี้ อากาศ ดี มาก", "in 1984 there were 3 of them"], ids=["ja", "th", "en"]
)
def test_segmented_text_and_prose_with_numbers_pass_quietly(lines_of, write, line):
    assert lines_of(write("a.txt", f"{line}\n" * 20))[0] == line.split()


def test_japanese_is_segmented_line_by_line(lines_of, write):
    pytest.importorskip("fugashi", reason="needs the ja extra")
    assert lines_of(write("a.txt", "猫が好き。\n犬も好き"), name="ja") == [["猫", "が", "好き"], ["犬", "も", "好き"]]


def test_the_shift_jis_file(lines_of, shared):
    pytest.importorskip("fugashi", reason="needs the ja extra")
    path = shared / "corpora" / "ja-rashomon.sjis.txt"
    assert lines_of(path, name="ja") == lines_of(path, {"encoding": "cp932"}, name="ja")
    assert sum(line.count("下人") for line in lines_of(path, {"encoding": "shift_jis"}, name="ja")) > 30


@pytest.mark.parametrize("end", [b"\n", b" "])
@pytest.mark.parametrize("readers", [1, 3, 8])
def test_shards_hold_every_word_once(end, readers):
    text = b"".join(b"w%d x%s" % (n, end) for n in range(30_000))
    shards = deal([100, 1, 2, 3, 1], readers)
    assert sorted([n for shard in shards for n in shard.whole] + list(shards[0].split)) == [0, 1, 2, 3, 4]
    parts = [b"".join(shard.slices(whole_tokens([Batch(text)], Tokenizer()))) for shard in shards]
    assert b"".join(parts).split() == text.split()
    assert max(map(len, parts)) < 1.1 * len(text) / readers


@pytest.mark.parametrize("letter", ["x", "é"])
def test_one_huge_token_is_not_held(lines_of, write, memory_within, letter):
    path = write("a.txt", f"a b {letter * 30_000_000} c")
    lines_of(write("warm.txt", "a b"))
    with memory_within(140e6), pytest.warns(W2VWarning, match="Skipped 1 token"):
        assert lines_of(path) == [["a", "b", "c"]]


def test_words_parted_only_by_punctuation_are_streamed(counted, write, memory_within):
    counted(write("warm.txt", "a, b"))
    path = write("a.txt", "ab,1.5,cd|" * 500_000)
    with memory_within(80e6):
        vocabulary = choose_words(counted(path), Cutoff(1))
    assert (vocabulary.words, vocabulary.counts.tolist()) == (["ab", "1.5", "cd"], [500_000] * 3)


def test_empty_tokens_are_left_out_aloud(lines_of):
    with pytest.warns(W2VWarning, match="3 empty token"):
        assert lines_of([["", "a", "", "b"], [7, ""]]) == [["a", "b"], ["7"]]


def test_long_tokens_are_told_apart_even_if_their_hashes_are_equal(monkeypatch):
    monkeypatch.setattr(token_table, "_FACTORS", (0, 0, 0))
    monkeypatch.setattr(token_table, "look_up", traced(token_table.look_up.__wrapped__))
    tokens = [f"the_same_beginning_{n}" for n in (1, 2, 1, 3)]
    assert token_table.TokenTable().ids_of(tokens).tolist() == [0, 1, 0, 2]
