"""Every job reads a file as every other does, and reads it right with no flags."""

import io
import json
import os
import re
import textwrap
import zipfile
from collections import Counter
from email.message import EmailMessage
from random import Random

import pytest

import w2v
from w2v import W2VError, W2VWarning
from w2v.corpus.batches import texts_in
from w2v.corpus.options import Reading
from w2v.corpus.read import Reader, Wanted

pytestmark = pytest.mark.filterwarnings("error:Skipped:w2v.W2VWarning")
NOUNS = ["heron", "otter", "river", "café", "fishes", "beside", "under", "willow"]
LINES = [" ".join(Random(n).choices(NOUNS, k=5 + n % 7 * 3)) for n in range(24)]
COUNTS = Counter(" ".join(LINES).split())


def each(form, head="", foot=""):
    return head + "".join(form.format(line, n=n) + "\n" for n, line in enumerate(LINES)) + foot


def pdf(*pages):
    """Each page is a list of lines."""
    kids = " ".join(f"{4 + 2 * n} 0 R" for n in range(len(pages)))
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>"]
    objects.append("<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>")
    for lines in pages:
        text = "BT /F 9 Tf 12 TL 20 800 Td " + " ".join(f"({line}) '" for line in lines) + " ET"
        fonts, number = "/Resources<</Font<</F 3 0 R>>>>", len(objects) + 2
        objects += [f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 900 842]{fonts}/Contents {number} 0 R>>"]
        objects += [f"<</Length {len(text)}>>\nstream\n{text}\nendstream"]
    body = "".join(f"{n} 0 obj\n{content}\nendobj\n" for n, content in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer\n<</Root 1 0 R>>\n%%EOF".encode("cp1252")


def docx(body):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("[Content_Types].xml", "<Types/>")
        archive.writestr("word/document.xml", f'<w:document xmlns:w="w"><w:body>{body}</w:body></w:document>')
    return content.getvalue()


def word(text):
    return f"<w:p><w:r><w:t>{text[:2]}</w:t></w:r><w:r><w:t>{text[2:]}</w:t></w:r></w:p>"


def notebook(*cells):
    return json.dumps(
        {"cells": [{"cell_type": "code", "source": [cell], "outputs": ["no"]} for cell in cells]}, indent=1
    )


def wrapped(text):
    return re.sub(r"\n(wil)(low)", r" \1-\n\2", textwrap.fill(text, 60))


MAIL = "From a@example.org Mon Jan  1 10:00:00 2024\nFrom: a@example.org\nTo: b@example.org\n\n{}\n"
EXPORT = {"chats": {"list": [{"messages": [{"text": [s[:3], {"type": "bold", "text": s[3:]}]} for s in LINES]}]}}
INPUTS = {
    "plain.txt": (each("{}"), {}),
    "windows.txt": (each("{}\r").encode("cp1252"), {}),
    "notepad.txt": (each("{}\r").encode("utf-16"), {}),
    "book.txt": ("\n\n".join(wrapped(", ".join(LINES[n : n + 6])) for n in range(0, 24, 6)), {}),
    "chat.txt": (each("[12/03/2024, 10:{n:02}:07] Ann Lee: {}"), {}),
    "page.html": (each("<p>{}</p>", "<script>\nvar a = 1;\nvar b;\n</script>"), {}),
    "page": (each("<div>{}</div>", "<!DOCTYPE html><meta charset=iso-8859-1>").encode("cp1252"), {}),
    "reviews.txt": (each("{}<br /><br />"), {}),
    "notes.md": (each("- [{}](https://example.org/{n})"), {}),
    "feed.xml": (each("<item>&lt;p&gt;{}&lt;/p&gt;</item>", "<r>", "</r>"), {}),
    "inbox": (each(MAIL), {}),
    "film.srt": (each("{n}\n00:00:01,000 --> 00:00:02,000\n<i>{}</i>\n"), {}),
    "wiki_00": (each('<doc id="{n}" url="u" title="t">\n{} formula_1 codice_2\n</doc>'), {}),
    "paper.pdf": (pdf(LINES[:12], LINES[12:]), {}),
    "letter.docx": (docx(word(LINES[0]) + "".join(f"<w:tr><w:tc>{word(s)}</w:tc></w:tr>" for s in LINES[1:])), {}),
    "study.ipynb": (notebook(*LINES), {}),
    "rows.csv": (each('{n};"<p>{}</p>"', "Export\nid;Text\n"), {"field": "text"}),
    "two.tsv": ("a\tb\n" + "".join(line.replace(" ", "\t", 1) + "\n" for line in LINES), {"field": ["a", "b"]}),
    "export.json": (json.dumps(EXPORT, indent=1), {"field": "text"}),
    "path.json": (json.dumps(EXPORT), {"field": "chats.list.messages.text"}),
}


@pytest.fixture(scope="module")
def letters():
    """Each noun's vector is a unit vector, so the mean of a text tells its words."""
    return w2v.Vectors(NOUNS, [[row == column for column in NOUNS] for row in NOUNS])


@pytest.mark.filterwarnings("ignore::w2v.W2VWarning")
@pytest.mark.parametrize("name", INPUTS)
def test_every_job_reads_the_same_words(write, letters, name):
    content, options = INPUTS[name]
    if name.endswith("pdf"):
        pytest.importorskip("pypdfium2", reason="needs the pdf extra")
    path = write(f"all/a/{name}", content)
    assert w2v.count_words(path, min_count=1, **options) == COUNTS
    trained = w2v.train(path, min_count=1, dim=4, epochs=1, threads=1, **options)
    assert dict(zip(trained.words, trained.counts.tolist(), strict=True)) == COUNTS
    for source in (path, path.parent):
        index = w2v.docs.index(source, dim=4, threads=1, **options)
        assert Counter(word for id in index.ids for word in trained.tokenize(index.text(id))) == COUNTS
        coverage = letters.embed_file(source, **options)[1]
        assert coverage["tokens"] == coverage["known_tokens"] == COUNTS.total()
    write(f"all/b/{name}", content)
    classifier = w2v.classify.train(path.parent.parent, dim=4, threads=1, **options)
    classifier.save(saved := path.parent.parent.parent / "c.w2v")
    assert classifier.labels == ["a", "b"] and set(w2v.load(saved).words) == set(NOUNS)
    if not options:
        with pytest.raises(W2VError, match="seen the answers"):  # which it knows by the counts of the words
            trained.evaluate_next_item(path)


@pytest.mark.parametrize("name", INPUTS)
def test_pretraining_reads_the_same_words(write, name):
    for extra in ("torch", "pypdfium2"):
        pytest.importorskip(extra)
    from w2v.gpt.pretraining.data import running_text

    content, options = INPUTS[name]
    text = "".join(running_text(Reader.of(write(name, content), Reading(**options)).read()))
    assert Counter(re.findall(r"\w+", text)) == COUNTS


def documents(source, wanted=None, **options):
    found = texts_in(Reader.of(source, Reading(**options)).read(wanted or Wanted(whole=True)))
    return {os.path.basename(text.origin.id_of(text.number)): " ".join(text.string.split()) for text in found}  # noqa: PTH119


def test_a_folder_is_read_by_each_files_kind_and_one_notice_says_how(write, tmp_path, caplog):
    pytest.importorskip("pypdfium2", reason="needs the pdf extra")
    write("a.md", "ssh <hostname> [docs](http://x.org)")
    write("b.md", "<br>x `<br>`")
    write("c.html", "<p>d&eacute;j&agrave;")
    write("d.pdf", pdf(["one"], ["two"]))
    write("e.txt", "le café crème".encode("cp1252"))
    write("f.txt", "le café\ncrème")
    for name, content in {
        "g.csv": "id,n\n1,2",
        "h.pdf": pdf([]),
        "i.pdf": b"%PDF-1.4\nxx",
        "j.png": bytes(99),
        "k.xml": "<a>",
    }.items():
        write(name, content)
    expected = {"a.md": "ssh <hostname> [docs]", "b.md": "x `<br>`", "c.html": "déjà", "d.pdf": "one two"}
    expected |= {"e.txt": "le café crème", "f.txt": "le café crème"}
    with caplog.at_level("INFO", "w2v"), pytest.warns(W2VWarning) as caught:
        assert documents(tmp_path) == expected
    (notice,) = caplog.messages
    assert re.fullmatch(
        r"Read 2 Markdown files, 1 HTML page, 1 PDF, 1 text file as cp1252 .*, and 1 text file\.", notice
    )
    said = " ".join(str(warning.message) for warning in caught)
    assert all(
        re.search(cause, said)
        for cause in ("g.csv.*field=", "h.pdf has no text", "i.pdf.*damaged", "j.png", "k.xml.*bad XML")
    )
    with pytest.warns(W2VWarning):
        assert documents(tmp_path, markup="html")["a.md"] == expected["a.md"]
    assert documents(tmp_path / "a.md", markup="html") == {"a.md:1": "ssh [docs](http://x.org)"}


def test_a_folder_that_is_mostly_tables_needs_its_field(write, tmp_path):
    write("README.md", "About it.")
    write("LICENSE", "Free.")
    write("data.csv", "id,text\n1,a b")
    with pytest.raises(W2VError, match=r"id, text.*field="):
        documents(tmp_path)


def test_a_missing_extra_stops_a_named_file_and_skips_another(write, tmp_path, monkeypatch):
    monkeypatch.setitem(__import__("sys").modules, "pypdfium2", None)
    write("a.txt", "a"), write("b.txt", "b")
    with pytest.raises(W2VError, match=r'pip install "\.\[pdf\]"'):
        documents(write("c.pdf", pdf(["c"])))
    with pytest.warns(W2VWarning, match=r'c\.pdf.*pip install "\.\[pdf\]"'):
        assert list(documents(tmp_path)) == ["a.txt", "b.txt"]


@pytest.mark.parametrize("kind", ["folder", "zip", "tar"])
@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"include": "*.md"}, "a c"),
        ({"include": ["**/*.TXT", "old/*"]}, "b c d"),
        ({"exclude_files": "old"}, "a b"),
        ({"include": "*.md", "exclude_files": "c.*"}, "a"),
    ],
)
def test_globs_choose_the_files_of_a_folder_or_an_archive(write, packed, tmp_path, kind, options, expected):
    files = {"a.md": "a", "b.txt": "b", "old/c.md": "c", "old/d.txt": "d"}
    for name, content in files.items():
        write(f"old/{name}", content)
    source = tmp_path / "old" if kind == "folder" else write(f"old.{kind}", packed(files, kind))
    assert " ".join(documents(source, **options).values()) == expected
    with pytest.raises(W2VError, match=r"No file is left.*include="):
        documents(source, include="*.pdf")


def test_a_file_is_read_once_however_often_it_is_named(write, tmp_path, caplog):
    path = write("in/a.txt", "a b")
    with caplog.at_level("INFO", "w2v"):
        assert w2v.count_words([path, f"{tmp_path}/in/../in/a.txt", path.parent], min_count=1) == {"a": 1, "b": 1}
    assert "only once" in caplog.text


def test_tables_of_several_kinds_in_a_folder_are_all_read_with_their_other_columns(write, tmp_path):
    arrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    parquet.write_table(arrow.table({"team": ["x"], "text": ["a"]}), tmp_path / "a.parquet")
    write("b.csv", 'text,team,n\n"b\nb",y,1\nc,z,2')
    found = list(texts_in(Reader.of(tmp_path, Reading(field="text")).read(Wanted(whole=True, columns=("team",)))))
    assert [(text.content, text.columns["team"], text.number) for text in found] == [
        ("a", "x", 1),
        ("b\nb", "y", 1),
        ("c", "z", 2),
    ]
    assert found[2].origin.name == str(tmp_path / "b.csv")
    batches = Reader.of(tmp_path, Reading(field="text")).read(Wanted(whole=True, records=True))
    assert [record for batch in batches for record in batch.records][2] == {"text": "c", "team": "z", "n": "2"}


def test_wrapped_lines_are_joined_unless_a_flag_or_the_job_needs_lines(lines_of, write, letters):
    path = write("book.txt", book := INPUTS["book.txt"][0])
    assert lines_of(path) == lines_of(path, {"unit": "paragraph"}) and len(lines_of(path)) == 4
    for options in ({"unit": "line"}, {"markup": "none"}):
        assert len(lines_of(path, options)) == len(book.replace("\n\n", "\n").splitlines())
    with pytest.warns(W2VWarning, match="3 of"):
        assert len(letters.embed_file(path)[0]) == len(book.splitlines())


@pytest.mark.parametrize(
    "text",
    [
        "".join(" ".join(Random(n).choices(NOUNS, k=10)) + "\n" for n in range(200)),
        "".join(" ".join(Random(n).choices(NOUNS, k=10)) + "\n" * (1 + (n % 9 == 0)) for n in range(200)),
        "The otter swims in the river, and eats a fish.\n" * 9,
        "\tThe otter swims in the river, and eats a fish.\n" * 9,
        "It costs 1,000 pounds.\nIt cost 2,500 then.\n",
        "Write to a@b.org and/or see https://b.org, if x < y > z.\n",
        "[Enter Hamlet]\n{aside} 'No,' he said.\n",
        "« Un café\xa0», dit-il. „Groß“ ist SÃO PAULO, et voilà…»",
        "We met at 10:30 there.\nWe ate at 11:30 here.\nWe left at 12:30 then.",
        "1.2.3 The first part\n1.2.4 The second part\n1.2.5 The third part",
    ],
    ids=lambda value: ascii(value)[:30],
)
@pytest.mark.filterwarnings("error")
def test_plain_text_is_read_as_it_stands(lines_of, write, text, caplog):
    with caplog.at_level("INFO", "w2v"):
        assert lines_of(write("a.txt", text)) == lines_of(write("a.txt", text), {"format": "text"}, name="words")
    assert not caplog.text


@pytest.mark.parametrize("name", ["en-wiki-raw-8m", "ja-aozora", "zh-wiki", "ko-wiki", "de-novels", "en-books"])
@pytest.mark.filterwarnings("error")
def test_of_the_real_corpora_only_the_wrapped_one_is_changed(shared, name):
    path = shared / "corpora" / f"{name}.txt.gz"
    plain = Reading(unit="paragraph") if name == "en-books" else Reading(format="text")
    assert next(Reader.of(path, Reading()).read()).data == next(Reader.of(path, plain).read()).data


@pytest.mark.parametrize(
    ("text", "fix"),
    [
        ('{"id": "1", "text": "The caf\\u00e9 is open."}', "id, text.*field="),
        ("id\tdocument\tlabel\n7\t영화 좋다\t1", "table.*field="),
        ('1,"A film, good",pos\n2,"Bad,\nvery",neg\n3,so so,neg\n', "table"),
        ("7::10::4\n8::20::3\n", "no_header=True"),
        ("['otter', 'new york']\n['a', 'b']", "lists=True"),
        ("# text = a\n" + "1\tThe\tthe\tDET\tDT\t_\t2\tdet\t_\t_\n" * 4, "notation"),
        ("The [[otter]] lives in [[river]]s and [[lake]]s.", "notation"),
        ("<mediawiki xmlns='x'><page><text>a</text></page></mediawiki>", "MediaWiki dump.*WikiExtractor"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_what_is_ambiguous_stops_and_a_flag_settles_it(lines_of, write, text, fix):
    with pytest.raises(W2VError, match=fix):
        lines_of(path := write("a.txt", text))
    assert lines_of(path, {"markup": "none"})


def test_letters_that_were_garbled_earlier_get_a_warning(lines_of, write):
    with pytest.warns(W2VWarning, match="garbled.*Â£5m"):
        lines_of(write("a.txt", "It cost Â£5m."))


def test_posts_and_tagged_words_get_their_tokenizers(lines_of, write):
    assert lines_of(write("a.txt", "@ann tea 😂 #TeaTime https://t.co/Ab3xZ")) == [["@ann", "tea", "😂", "#teatime"]]
    assert lines_of(write("b.txt", "The/at otter/nn")) == [["The/at", "otter/nn"]]


def test_plain_text_with_some_tags_keeps_its_placeholders(lines_of, write):
    assert lines_of(write("a.txt", "ssh <host> if x<y <b>now</b><br>ok")) == [
        ["ssh", "host", "if", "x", "y", "now", "ok"]
    ]


def test_a_logs_level_is_no_speaker(lines_of, write):
    path = write("a.log", "2024-01-01 10:00:00 ERROR: disk full\n2024-01-01 10:00:01 INFO: all well")
    assert lines_of(path) == [["error", "disk", "full"], ["info", "all", "well"]]


def test_word_gives_what_is_shown_once(write):
    box = f"<w:txbxContent>{word('boxed')}</w:txbxContent>"
    runs = "<w:t>a</w:t><w:tab/><w:t>b</w:t><w:del><w:delText>no</w:delText></w:del><w:instrText>no</w:instrText>"
    body = f"<w:p>{runs}<w:Choice>{box}</w:Choice><w:Fallback>{box}</w:Fallback></w:p>"
    assert documents(write("a.docx", docx(body))) == {"a.docx": "a b boxed"}


def test_a_pdfs_broken_words_are_joined(lines_of, write):
    pytest.importorskip("pypdfium2", reason="needs the pdf extra")
    path = write("a.pdf", pdf(["Title", "the heron stands beside an excel-", "lent river under the old", "willow."]))
    assert list(map(" ".join, lines_of(path))) == [
        "title",
        "the heron stands beside an excellent river under the old willow",
    ]


@pytest.mark.parametrize(
    ("label", "codec", "text"),
    [
        ("gb2312", "gbk", "朱镕基"),
        ("shift_jis", "cp932", "①番"),
        ("euc-kr", "cp949", "똠방"),
        ("iso-8859-1", "cp1252", "don’t"),
        ("windows-874", "cp874", "สวัสดี"),
        ("iso-8859-8-i", "iso8859_8", "שלום"),
        ("iso-2022-jp", "iso2022_jp", "川獺"),
    ],
)
def test_a_declared_encoding_means_what_it_does_to_a_browser(write, label, codec, text):
    page = write("a.html", f'<meta charset="{label}"><p>{text}'.encode(codec))
    mail = write("a.eml", f"Content-Type: text/plain; charset={label}\n\n{text}".encode(codec))
    assert documents([page, mail]) == {"a.html": text, "a.eml": text}


def test_only_a_mailbox_has_separators_and_each_message_is_a_text(write):
    message = "From: a@example.org\nSubject: s\n\nFrom our website\nhttp://x.org\n"
    assert documents(write("a.eml", message)) == {"a.eml": "s From our website http://x.org"}
    mailbox = f"From a@example.org Mon Jan  1 10:00:00 2024\n{message}\n" * 6
    assert documents(write("b", mailbox)) == {f"b:{n}": "s From our website http://x.org" for n in range(1, 7)}


@pytest.mark.parametrize("forms", [[("<p>a", "html"), ("BEGIN:X", "calendar")], [(" ", "plain"), ("<p>a", "html")]])
def test_of_a_messages_forms_the_best_that_has_text_is_read(write, forms):
    message = EmailMessage()
    for text, subtype in forms:
        message.add_alternative(text, subtype=subtype)
    assert documents(write("a.eml", bytes(message))) == {"a.eml": "a"}


@pytest.mark.parametrize("filler", ["(not set)", "NULL", "\\N", "NA"])
def test_a_filler_is_no_item_and_joins_no_strangers(lines_of, write, filler):
    path = write("a.csv", f"user,item\nu,500.0\nu,{filler}\n{filler},x\n{filler},y\nu,1.50\nu,007\nu,500")
    with pytest.warns(W2VWarning, match=rf"skipped 3 row.*{re.escape(filler)} \(3\)"):
        assert lines_of(path, {"field": "item", "group_by": "user"}) == [["500", "1.50", "007", "500"]]


def test_among_country_codes_na_is_one(lines_of, write):
    assert lines_of(write("a.csv", "u,to\n1,FR\n1,NA"), {"field": "to", "group_by": "u"}) == [["FR", "NA"]]


def test_the_rows_of_a_csv_file_may_be_baskets(lines_of, write):
    path = write("baskets.csv", 'oat milk,rye bread,tea\n"salt, fine",tea,\n')
    with pytest.raises(W2VError, match='list_separator=","'):
        lines_of(path)
    assert lines_of(path, {"list_separator": ","}) == [["oat milk", "rye bread", "tea"], ["salt, fine", "tea"]]


def test_a_blank_line_in_one_column_is_named(write, letters):
    with pytest.warns(W2VWarning, match="line 3: skipped a blank line"):
        assert len(letters.embed_file(write("a.csv", "text\notter\n\nheron\n\n"), field="text")[0]) == 2


def test_the_fields_that_are_listed_for_a_folder_give_a_text_for_each_file(write, tmp_path):
    for name in "ab":
        write(f"{name}.json", notebook("x", "y"))
    with pytest.raises(W2VError, match=r"cells\.source"):
        documents(tmp_path)
    assert len(documents(tmp_path, field="cells.source")) == 2


def test_json_as_programs_write_it_is_read_and_deep_nesting_is_refused(lines_of, write):
    content = '[{"t": "a\tb \\ud83d c", "n": NaN},\n {"t": "d \\": NaN \\ude00[[["}]\n\ufeff[{"t": "e"},\n]'
    assert lines_of(write("a.json", content), {"field": "t"}) == [["a", "b", "c"], ["d", "nan"], ["e"]]
    with pytest.raises(W2VError, match="too deeply"):
        lines_of(write("b.json", '[{"t":\n' + '["]",' * 2000), {"field": "t"})


def test_a_missing_value_among_strings_is_an_empty_text_in_every_job(letters):
    texts = ["otter heron", None, "river willow"]
    with pytest.warns(W2VWarning, match="1 of the 3 texts"):
        assert w2v.docs.index(texts=texts, dim=4).ids == ["1", "3"]
    with pytest.warns(W2VWarning, match="1 of 3"):
        assert letters.embed(texts).any(axis=1).tolist() == [True, False, True]


def test_the_rows_for_a_folder_are_named(run, write, letters, tmp_path):
    letters.save(tmp_path / "model.w2v")
    write("notes/a.txt", "otter\notter"), write("notes/b.md", "heron")
    assert run("embed", "notes", "-o", "e.npy").returncode == 0
    assert w2v.load(tmp_path / "e.npy")[str(os.path.join("notes", "b.md"))].argmax() == 0  # noqa: PTH118
