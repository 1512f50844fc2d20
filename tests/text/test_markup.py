import pytest
from hypothesis import given
from hypothesis import strategies as st

from w2v import W2VError, W2VWarning
from w2v.corpus.options import Reading
from w2v.corpus.read import Reader
from w2v.text.markup import html_text, snippet_text, xml_text

pytestmark = pytest.mark.filterwarnings("error::w2v.W2VWarning")
KEY = "題\n著者\n\n" + "-" * 55 + "\n【テキスト中に現れる記号について】\n《》：ルビ\n" + "-" * 55 + "\n"
CREDITS = (
    "\n底本：「全集」\n　　　1986年\n入力：誰か\nこのファイルは、インターネットの図書館、青空文庫で作られました。\n"
)
PARTS = [
    "<p>ot<b>ter</b> swims</p>",
    "<script>a = '<p>no <div>no'</script>",
    "<!-- <p>no</p> -->",
    "<table><tr><td>a</td><td>b</td></tr><tr><td>c</td><td>d</td></tr></table>",
    "<pre>e\n<i>f</i>g</pre>",
]


@pytest.fixture
def lines(write):
    def read(content, kind, name=None, **options):
        name = name or f"a.{kind}"
        batches = Reader.of(write(name, content), Reading(markup=kind, **options)).read()
        text = b"".join(batch.data for batch in batches).decode()
        return [" ".join(line.split()) for line in text.splitlines() if line.strip()]

    return read


@pytest.mark.parametrize(
    ("kind", "content", "expected"),
    [
        ("xml", '<TEI><p>The <hi rend="i">ot</hi>ter &amp;\nthe caf&#233;</p></TEI>', ["The otter & the café"]),
        ("xml", "<TEI><teiHeader><p>no</p></teiHeader><l>a</l><l>ot\n<lb break='no'/> ter</l></TEI>", ["a", "otter"]),
        ("xml", "<s><w>The</w><w>otter</w></s><s><a>A</a><b>B</b></s>", ["The otter", "A B"]),
        ("xml", "<r><name>One</name><body>Two <i>3</i>\nfour<![CDATA[ <5]]></body></r>", ["One", "Two 3", "four <5"]),
        ("xml", '<?xml version="1.0"?><!DOCTYPE a SYSTEM "a.dtd"><a>M&uuml;ller</a>' * 2, ["Müller"] * 2),
        ("xml", '<?xml version="1.0" encoding="ISO-8859-1"?><a>café au lait</a>'.encode("latin-1"), ["café au lait"]),
        (
            "html",
            "<title>T</title><style>p{}</style><p>a <b>b</b>c<br>d\ne<p>f&nbsp;<!-- no -->g",
            ["T", "a bc d e", "f g"],
        ),
        ("html", "<script>if (a<b) x='</p>'</script>1 < 2 <![if x]>ok", ["1 < 2 ok"]),
        ("html", "<ruby>川獺<rp>(<rt>かわうそ<rp>)</ruby>が泳\nぐ", ["川獺が泳ぐ"]),
        (
            "wikiextractor",
            '<doc id="1" url="u" title="A>">\nA &amp; &lt;a href="b"&gt;B&lt;/a&gt;s<br>C\n</doc>',
            ["A & Bs C"],
        ),
        ("aozora", "一匹｜川獺《かわうそ》が泳ぐ。［＃「泳ぐ」に傍点］", ["一匹川獺が泳ぐ。"]),
        ("aozora", "※［＃「てへん＋丑」、第4水準2-12-93］※［＃「口＋愛」、U+566F、1-2］", ["扭噯"]),
        ("aozora", f"{KEY}猫だ。{CREDITS}{KEY}犬だ。{CREDITS}", ["猫だ。", "犬だ。"]),
    ],
    ids=lambda value: ascii(value)[:25],
)
def test_only_the_text_is_read(lines, kind, content, expected):
    assert lines(content, kind) == expected


def test_each_cell_is_read_by_itself(lines):
    assert lines("id,text\n1,a<br />b <i\n2,c &amp; d", "html", "a.csv", field="text")[-1] == "c & d"


def test_entities_that_a_file_declares_are_not_expanded(lines, write):
    secret = write("secret", "hidden")
    declared = f'<!DOCTYPE a [<!ENTITY x "boom ]>"><!-- it\'s --><!ENTITY y SYSTEM "{secret.as_uri()}">]>'
    with pytest.warns(W2VWarning, match="&x;"):
        assert lines(f'{declared}<a b="&x;">one &x; &y; two</a>', "xml") == ["one two"]


def test_text_is_never_lost_without_a_word(lines, monkeypatch):
    with pytest.raises(W2VError, match=r"line 2: bad XML.*markup=.html"):
        lines("<a>one\n<b>two</a>", "xml")
    with pytest.warns(W2VWarning, match="<script> is never closed"):
        assert lines("one<script>two", "html") == ["one"]
    monkeypatch.setattr("w2v.text.markup.MAX_TAG", 100)
    for text in (html_text, xml_text):
        with pytest.raises(W2VError, match="not closed within"):
            list(text(["<!--", *["x" * 50] * 9], "a"))


@given(st.integers(1, 9), st.sampled_from([html_text, xml_text]))
def test_the_words_do_not_depend_on_the_edges_of_blocks(size, text):
    page = "<p>The <b>ot</b>ter &amp; the caf&#233;</p><!-- no --><p>swims</p>"
    pieces = [page[at : at + size] for at in range(0, len(page), size)]
    assert "".join(text(pieces, "a")).split() == ["The", "otter", "&", "the", "café", "swims"]


def test_text_right_after_a_word_element_is_another_word(lines):
    assert lines("<p>the <w>otter</w>swims</p>", "xml") == ["the otter swims"]


def test_a_paragraph_ends_a_picture_that_was_left_open(lines):
    assert lines("<html><p>a<svg><text>no</text><p>b", "html") == ["a", "b"]


def test_tags_that_never_end_are_text(lines):
    assert lines("x<y and " * 300, "html") == [("x<y and " * 300).strip()]


@given(st.lists(st.sampled_from(PARTS), max_size=12), st.integers(10, 60))
def test_a_page_gives_the_same_words_wherever_it_is_cut_into_pieces(monkeypatch, parts, size):
    page = "".join(parts)
    expected = snippet_text(page, "a").split()
    monkeypatch.setattr("w2v.text.markup.PIECE", size)
    assert "".join(html_text([page], "a")).split() == expected


@pytest.mark.parametrize("kind", ["html", "wikiextractor"])
def test_a_reference_may_have_any_number_of_digits(lines, kind):
    assert lines(f"a &#{'9' * 5000}; &#{'0' * 5000}98;", kind) == ["a \ufffd b"]


def test_a_doctype_may_be_quoted(lines):
    assert lines("<r><a><![CDATA[write <!DOCTYPE first]]></a><a>b</a></r>", "xml") == ["write <!DOCTYPE first", "b"]


MBOX = b"""From a@example.org Mon Jan  1 10:00:00 2024
From: a@example.org
Subject: =?iso-8859-1?q?Le_h=E9ron?= again
Content-Type: multipart/mixed; boundary=M

--M
Content-Type: multipart/alternative; boundary=A

--A
Content-Type: text/plain; charset=utf-8
Content-Transfer-Encoding: quoted-printable

caf=C3=A9 au l=
ait
From here on
--A
Content-Type: text/html

<p>the same</p>
--A--
--M
Content-Type: text/plain
Content-Disposition: attachment; filename=a.txt

not this
--M--

From b@example.org Mon Jan  1 11:00:00 2024
Subject: raw \xc3\xa9
Content-Type: text/html; charset=koi8-r

<p>\xc4\xc1<style>no</style>

From c@example.org Mon Jan  1 12:00:00 2024
Content-Type: text/plain; charset=made-up
Content-Transfer-Encoding: base64

b3R0ZXI=
"""


@pytest.mark.parametrize("end", [b"\n", b"\r\n"])
def test_mail_gives_its_subjects_and_text_bodies(lines, end):
    expected = ["Le héron again", "café au lait", "From here on", "raw é", "да", "otter"]
    assert lines(MBOX.replace(b"\n", end), "mail") == expected


def test_mail_that_names_no_encoding_takes_the_one_given(lines):
    message = "Subject: a\n\ncafé noir".encode("cp1252")
    assert lines(message, "mail") == ["a", "café noir"]
    with pytest.warns(W2VWarning, match="1 message.*encoding="):
        lines(message, "mail", encoding="utf-8")
    assert lines(message, "mail", encoding="cp1252") == ["a", "café noir"]
    assert lines('id,m\n1,"Subject: a\nTo: b\n\ncafé"', "mail", "a.csv", field="m") == ["a", "café"]
