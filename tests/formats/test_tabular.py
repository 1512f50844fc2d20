import numpy as np
import pytest

import w2v
from w2v import W2VError, W2VWarning

pytestmark = pytest.mark.filterwarnings("error::w2v.W2VWarning")
PLAIN = "otter 0.5 -1.25\nnan 2.5 3.75\n"
EXPECTED = {"otter": [0.5, -1.25], "nan": [2.5, 3.75]}


def loaded(path, **options):
    vectors = w2v.load(path, **options)
    return dict(zip(vectors.words, vectors.matrix.tolist(), strict=True))


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ('"","V1","V2"\n', '"{w}",{x},{y}'),
        ('"V1" "V2"\n', '"{w}" {x} {y}'),
        ('"";"V1";"V2"\n', '"{w}";{cx};{cy}'),
        ("word\t0\t1\n", "{w}\t{x}\t{y}"),
        ("\t0\t1\n", "{w}\t{x}\t{y}"),
        (" 0 1\n", "{w} {x} {y}"),
        (",0,1\n", "{w},{x},{y}"),
        ("word x y\n", "{w} {x} {y}"),
        ("My vectors,,\n,,\nword,d1,d2\n", "{w},{x},{y}\r"),
        (",word,count,0,1\n", "{n},{w},9,{x},{y}"),
        ("0,1,word\n", "{x},{y},{w}"),
        ("word,vector\n", '{w},"[{x}, {y}]"'),
        ("word,vector\n", '{w},"[ {x}\n {y}]"'),
        ("word,vector\n", "{w},[{x} {y}]"),
        ("", "{w} {x},{y}"),
        ("", "{w}\t{x},{y}"),
        ("", "{w}\t{cx}\t{cy}"),
        ("", "{w} {cx} {cy}"),
        ("", "{w}, {x}, {y}"),
        ("", "{w},{x},{y},"),
    ],
)
def test_vectors_load_as_pandas_r_and_spreadsheets_save_them(write, header, row):
    rows = (
        row.format(n=n, w=word, x=x, y=y, cx=str(x).replace(".", ","), cy=str(y).replace(".", ","))
        for n, (word, (x, y)) in enumerate(EXPECTED.items())
    )
    path = write("v", header + "\n".join(rows))
    assert loaded(path) == EXPECTED
    assert list(loaded(path, limit=1)) == ["otter"]


@pytest.mark.parametrize(
    "text", ["17 0.5 1\n4 2 3.5", "17,0.5,1\n4,2,3.5", ",0,1\n17,0.5,1\n4,2,3.5", "id,x,y\n17,.5,1\n4,2,3.5"]
)
def test_whole_numbers_are_ids(write, text):
    assert loaded(write("v", text)) == {"17": [0.5, 1], "4": [2, 3.5]}


@pytest.mark.parametrize("name", ["v.tsv", "v.npy", "v.parquet"])
def test_what_w2v_writes_for_others_opens_again(write, tmp_path, name):
    pytest.importorskip("pyarrow")
    w2v.load(write("plain", PLAIN)).save(tmp_path / name)
    assert loaded(tmp_path / name) == EXPECTED


def test_a_workbook_of_vectors(tmp_path):
    pytest.importorskip("openpyxl")
    pytest.importorskip("pandas").DataFrame(EXPECTED).T.to_excel(tmp_path / "v.xlsx")
    assert loaded(tmp_path / "v.xlsx") == EXPECTED


def test_a_bare_matrix_needs_its_own_list_of_words(write):
    path = write("vectors.tsv", "0.5\t-1.25\n2.5\t3.75\n")
    with pytest.raises(W2VError, match=r"no words.*vectors.words.tsv"):
        w2v.load(path)
    assert loaded(path, format="glove") == {"0.5": [-1.25], "2.5": [3.75]}
    write("metadata.tsv", "count\tWord\n9\totter\n8\tnan\n")
    assert loaded(path) == EXPECTED
    write("vectors.words.tsv", "a\nb\nc\n")
    with pytest.raises(W2VError, match=r"3 lines.*2 rows"):
        w2v.load(path)


def test_an_array_of_objects_is_never_unpickled(tmp_path):
    np.save(tmp_path / "v.npy", np.array([[{}]]))
    with pytest.raises(W2VError, match="holds objects"):
        w2v.load(tmp_path / "v.npy")


@pytest.mark.parametrize("kind", ["tar.gz", "zip"])
def test_the_one_file_of_vectors_in_an_archive_is_opened(write, packed, kind):
    files = {"README": "Version 1.0\nVectors of otters.", "counts.txt": "otter 9\nnan 3", "v/a.txt": PLAIN}
    assert loaded(write("one", packed(files, kind))) == EXPECTED
    path = write("two", packed(files | {"v/b.txt": "1 2\nb 1 2"}, kind))
    with pytest.raises(W2VError, match=r"\(v/a.txt, v/b.txt\).*two/v/a.txt"):
        w2v.load(path)
    assert loaded(path / "b.txt") == {"b": [1, 2]}


@pytest.mark.parametrize("text", ["1 2\n水獭 1 2\n", "word,x,y\n水獭,1,2\n"])
def test_words_in_another_encoding(write, text):
    assert loaded(write("v", text.encode("gbk")), encoding="gbk") == {"水獭": [1, 2]}
    assert loaded(write("v", text), encoding="gbk") == {"水獭".encode().decode("gbk"): [1, 2]}


def test_the_flag_is_for_the_text_and_the_encoding_of_the_vectors_is_detected(write, cli):
    words = write("words.txt", "café\n".encode("cp1252"))
    for encoding in ("utf-8", "cp1252"):
        vectors = write("v", "3 2\ncafé 1 2\nthé 1 3\ncrème 5 1\n".encode(encoding))
        assert "café\t1\tthé" in cli("similar", "--batch", words, "-m", vectors, "--encoding", "cp1252").stdout


def test_without_the_encoding_the_flag_is_named(write, cli):
    path = write("v", "水獭 1 2\n中国 3 4\n".encode("gbk"))
    with pytest.warns(W2VWarning, match="encoding="):
        w2v.load(path)
    assert cli("vector", "水獭", "-m", path, "--encoding", "gbk").stdout == "水獭\t1.0\t2.0\n"
