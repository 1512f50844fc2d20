import pytest

import w2v
from w2v import W2VWarning
from w2v.corpus.prose import ProseCheck
from w2v.corpus.sequences import read_blocks
from w2v.corpus.settings import Reading

PROSE = "The otter swims in the river, and eats a fish.\n"


def read(path, tokenizer="words"):
    return b"".join(read_blocks([path], Reading(), ProseCheck(tokenizer, Reading()))).decode()


@pytest.mark.parametrize(
    ("text", "fix"),
    [
        ('<doc id="1" url="u" title="Otter">\n' + PROSE * 900 + "</doc>", "markup=.wikiextractor"),
        ('{"id": "1", "text": "The caf\\u00e9 is open."}', "JSON lines.*field=.*id, text"),
        ('{"id": 1, "text": "' + PROSE.strip() * 900 + '"}', "JSON lines"),
        ('[\n  {\n    "text": "a b"\n  }\n]', "field="),
        ("id\tdocument\tlabel\n7\t영화 좋다\t1", "table.*field="),
        ('1,"A film, good",pos\n2,"Bad,\nvery",neg\n3,so so,neg\n', "table"),
        ("7::10::4\n8::20::3\n", "no_header=True"),
        ("['otter', 'new york']\n['a', 'b']", "lists=True"),
        ('<TEI><p>The <hi rend="italic">otter</hi></p></TEI>', "markup=.xml"),
        (PROSE * 5 + "<br /><br />" + PROSE * 5, "markup=.html"),
        (PROSE + "tea &amp; cake", "markup=.html"),
        ("수달/Noun 이/Josa", "tokenizer=.whitespace"),
        ("The/at otter/nn swims/vbz ./.", "tokenizer=.whitespace"),
        ("RT @someone: tea &amp; cake 😂 #TeaTime https://t.co/Ab3xZ", "tokenizer=.social"),
        ("川獺《かわうそ》が泳ぐ。［＃「泳ぐ」に傍点］", "markup=.aozora"),
        ("# text = a\n" + "1\tThe\tthe\tDET\tDT\t_\t2\tdet\t_\t_\n" * 3, "CoNLL"),
        ("1\n00:00:01,000 --> 00:00:02,000\nHello.\n", "subtitles"),
        ("the h\u00c3\u00a9ron", "mojibake.*ftfy"),
        ("It cost Â£5m.", "mojibake"),
        (PROSE * 20 + "It isnâ€™t so.", "mojibake"),
        ("Ð²Ñ‹Ð´Ñ€Ð°", "mojibake"),
        ("an excel-\nlent heron", "unit=.paragraph"),
        ("<mediawiki xmlns='x'><page><text>[[a]]</text></page></mediawiki>", "MediaWiki dump.*WikiExtractor"),
        ("2024-01-01,a b,c\n2024-01-02,d e,f\n2024-01-03,g,h\n", "table"),
        ("The [[otter]] lives in [[river]]s.", "WikiExtractor"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_what_is_not_prose_is_read_as_before_and_the_fix_is_named(write, text, fix):
    with pytest.warns(W2VWarning, match=f"a.txt does not look like prose.*{fix}") as caught:
        assert read(write("a.txt", text)) == text + "\n"
    assert len(caught) == 1


def test_the_whole_of_a_long_file_is_sampled(write):
    with pytest.warns(W2VWarning, match="markup="):
        read(write("a.txt", PROSE * 50_000 + f"<p>{PROSE}</p>" * 200_000))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("text", "tokenizer"),
    [
        (PROSE * 9, "words"),
        (f"\t{PROSE}" * 9, "words"),
        ("It costs 1,000 pounds.\nIt cost 2,500 then.\n", "words"),
        ("Write to a@b.org and/or see https://b.org, if x < y > z.\n", "words"),
        ("[Enter Hamlet]\n{aside} 'No,' he said.\n", "words"),
        ("<s> the <unk> swims </s>\n" * 9, "whitespace"),
        ("1\t2\t3\n4\t5\t6\n", "whitespace"),
        ("otter/NN swims/VBZ", "whitespace"),
        ("@a @b &amp; #c", "social"),
        ("« Un café\xa0», dit-il. „Groß“ ist SÃO PAULO, et voilà…»", "words"),
        ("We met at 10:30 there.\nIt rained.\nThe 9:15 train was late.\nSo we walked.", "words"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_it_is_quiet_where_the_text_is_read_right(write, text, tokenizer):
    read(write("a.txt", text), tokenizer)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["en-wiki-raw-8m", "en-books", "ja-aozora", "zh-wiki", "ko-wiki", "de-novels"])
def test_it_is_quiet_on_real_prose(shared, name):
    read(shared / "corpora" / f"{name}.txt.gz")


def test_a_dump_is_named_also_when_it_is_read_as_xml(write):
    path = write(
        "a.xml", "<mediawiki><text>'{0}Heron'{0} [[bird|birds]]&lt;ref&gt;a&lt;/ref&gt;</text></mediawiki>".format("''")
    )
    with pytest.warns(W2VWarning, match="MediaWiki dump.*WikiExtractor") as caught:
        w2v.count_words(path, markup="xml", min_count=1)
    assert len(caught) == 1 and 'markup="xml"' not in str(caught[0].message)
