import json
import re
import shutil

import numpy as np
import pytest

import w2v

pytest.importorskip("sklearn", reason="needs the plot extra")

HOSTILE = ["</script><script>window.hacked=1</script>", "<img src=x onerror=window.hacked=1>", "<!--", "{{script}}"]


def contents(path):
    return json.loads(re.search(r'application/json">(.*?)</script>', path.read_text("utf-8"))[1])


def test_neighbours_sit_together_and_are_those_of_the_whole_model(topics, tmp_path):
    topics.save_map(tmp_path / "map.html", size=60)
    page = contents(tmp_path / "map.html")
    words, places = page["words"], np.array(page["places"])
    closest = np.linalg.norm(places[:, None] - places, axis=2).argsort(axis=1)[:, 1]
    assert [words[other][0] for other in closest] == [word[0] for word in topics.words[:60]]
    for word, near in zip(words, page["neighbours"], strict=False):
        assert [words[other] for other in near] == list(dict(topics.similar(word, top=12)))


@pytest.mark.parametrize("matrix", [[[1]], [[1, 0], [0, 1]], [[1, 1]] * 9])
def test_the_smallest_models_have_a_map(tmp_path, matrix):
    w2v.Vectors(range(len(matrix)), matrix).save_map(tmp_path / "map.html")
    assert np.isfinite(contents(tmp_path / "map.html")["places"]).all()


def test_the_map_has_the_commonest_words_in_whatever_order_the_model_keeps_them(model, tmp_path):
    vectors = model(list("abcde"), counts=np.array([9, 114, 5, 60, 7]))
    vectors.save_map(tmp_path / "map.html", size=2)
    page = contents(tmp_path / "map.html")
    assert (page["words"][:2], page["counts"][:2], page["rarer"]) == (["b", "d"], [114, 60], ["a", "e", "c"])
    assert [page["words"][other] for other in page["neighbours"][0]] == list(dict(vectors.similar("b")))
    assert page["placed"] == [[1], [0]]


@pytest.fixture
def page():
    playwright = pytest.importorskip("playwright.sync_api", reason="needs Playwright")
    chromium = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if chromium is None:
        pytest.skip("needs Chromium on the PATH")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])
        yield browser.new_page(offline=True, has_touch=True)
        browser.close()


@pytest.mark.slow
def test_the_map_works_offline_in_a_browser_and_words_stay_text(topics, page, tmp_path):
    words = [*HOSTILE, "東京", *topics.words[5:]]
    vectors = w2v.Vectors(words, topics.matrix)
    vectors.save_map(tmp_path / "map.html", title=HOSTILE[0])
    errors, requests = [], []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda message: errors.append(message.text) if message.type == "error" else None)
    page.on("request", lambda request: requests.append(request.url))
    page.goto((tmp_path / "map.html").as_uri())

    def where(word):
        x, y = page.evaluate("word => (draw(), toScreen(words.indexOf(word)))", word)
        return np.array([x + page.locator("canvas").bounding_box()["x"], y])

    for word in words[:5]:
        page.fill("#search", word.upper())
        page.press("#search", "Enter")
        assert page.text_content("#word") == word
        assert page.locator("li bdi").all_text_contents() == list(dict(vectors.similar(word, top=12)))
    first = page.locator("li bdi").first.text_content()
    page.locator("li button").first.click()
    assert page.text_content("#word") == first

    before = where(first)
    page.mouse.move(600, 300)
    page.mouse.down()
    page.mouse.move(650, 330)
    page.mouse.up()
    np.testing.assert_allclose(where(first) - before, [50, 30], atol=0.5)

    page.click("#whole")
    page.mouse.move(*where("c7").round())
    before = where("c7")
    page.mouse.wheel(0, -1500)
    page.wait_for_function("() => view.zoom > 10")
    np.testing.assert_allclose(where("c7"), before, atol=15)
    page.mouse.click(*where("c7"))
    assert page.text_content("#word") == "c7"

    assert page.title() == f"c7 – {HOSTILE[0]}"
    assert (page.evaluate("window.hacked"), page.locator("img").count(), errors) == (None, 0, [])
    assert requests == [(tmp_path / "map.html").as_uri()]


def test_the_maps_neighbours_follow_the_rank(model, tmp_path):
    vectors = model([f"w{n}" for n in range(300)], counts=3000 // np.arange(1, 301), rank="reliable")
    for options in ({}, {"rank": "cosine"}, {"min_seen": 400}):
        vectors.save_map(tmp_path / "map.html", size=4, **options)
        page = contents(tmp_path / "map.html")
        assert [page["words"][other] for other in page["neighbours"][0]] == list(
            dict(vectors.similar("w0", top=12, **options))
        )


@pytest.fixture
def small_map(topics, page, tmp_path):
    """60 of 100 words. The a words share one spot, as the months do."""
    words = ["that", "hatter", "a&b=#%", *topics.words[3:]]
    matrix = np.where(
        [[word[0] == "a"] for word in topics.words], topics.matrix[0] + 1e-4 * topics.matrix, topics.matrix
    )
    vectors = w2v.Vectors(words, matrix)
    vectors.save_map(tmp_path / "map.html", size=60)
    page.goto((tmp_path / "map.html").as_uri())
    return vectors


def find(page, word):
    page.fill("#search", word)
    page.press("#search", "Enter")


@pytest.mark.slow
def test_the_neighbours_on_the_map_come_first_and_the_page_explains_itself(small_map, page):
    find(page, "c3")
    on_map, anywhere = (list(dict(small_map.similar("c3", top=12, among=own))) for own in (small_map.words[:60], None))
    assert page.locator("#list button:enabled bdi").all_text_contents() == on_map
    assert page.locator("#rare bdi").all_text_contents() == [w for w in anywhere if small_map.index(w) >= 60] != []
    assert re.search("(?s)near each other.*colour", page.inner_text("#key"))


@pytest.mark.slow
def test_the_address_holds_the_word_and_keys_move_the_map(small_map, page):
    find(page, "a&b=#%")
    find(page, "c3")
    page.reload()
    assert page.text_content("#word") == "c3"
    page.go_back()
    page.wait_for_function("() => selected === 2")
    find(page, "c3")
    before = page.evaluate("({...view})")
    for key in ("ArrowRight", "ArrowUp", "+"):
        page.keyboard.press(key)
    after = page.evaluate("view")
    assert after["x"] > before["x"] and after["y"] < before["y"] and after["zoom"] > before["zoom"]


@pytest.mark.slow
def test_enter_opens_no_other_word(small_map, page):
    find(page, "hat")
    assert page.text_content("#word") == "" and "“hat” is not on this map" in page.text_content("#about")
    assert page.locator("li bdi").all_text_contents() == ["hatter", "that"]


@pytest.mark.slow
def test_on_a_phone_every_neighbour_is_labelled_and_listed(small_map, page):
    page.set_viewport_size({"width": 390, "height": 700})
    find(page, "c3")
    page.evaluate("byId('panel').scrollTop = 200")
    page.locator("#list button").last.click()
    assert page.evaluate("byId('panel').scrollTop") == 0
    assert sum(own.bounding_box()["y"] + 20 < 700 for own in page.locator("#list li").all()) >= 10
    find(page, "a3")
    assert page.evaluate("(draw(), placed[selected].slice(0, 10).every(i => labels.some(b => b.i === i)))")
    buttons = page.locator("nav").bounding_box()
    page.evaluate("[view.x, view.y] = [view.x - 90 / scale(), view.y + (view.height / 2 - 28) / scale()]")
    boxes = page.evaluate("(draw(), labels)")
    assert boxes and not any(
        b["right"] > buttons["x"]
        and b["top"] < buttons["y"] + buttons["height"]
        and b["bottom"] > buttons["y"]
        and b["left"] < buttons["x"] + buttons["width"]
        for b in boxes
    )


@pytest.mark.slow
def test_the_keys_work_on_a_fresh_page_and_lead_to_any_word(small_map, page):
    page.keyboard.press("+")
    assert page.evaluate("view.zoom") > 1 and page.input_value("#search") == ""
    for key in ("/", "h", "a", "t", "ArrowDown", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    assert page.text_content("#word") == "that"
    page.keyboard.type("zz")
    page.keyboard.press("Escape")
    assert (page.text_content("#word"), page.input_value("#search")) == ("that", "")
    first = page.locator("#list bdi").first.text_content()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    assert page.text_content("#word") == first


@pytest.mark.slow
def test_a_word_that_is_missing_gets_a_near_spelling_or_the_reason(small_map, page):
    find(page, "hatetr")
    assert "Did you mean" in page.text_content("#about") and page.locator("li bdi").all_text_contents() == ["hatter"]
    find(page, "e19")
    assert re.search("too rare.*60 commonest.*number 100", page.text_content("#about"))


@pytest.mark.slow
def test_only_a_plain_click_changes_the_word(small_map, page):
    find(page, "c3")
    page.mouse.click(290, 700, button="right")
    page.mouse.dblclick(290, 700)
    page.wait_for_timeout(600)
    assert page.text_content("#word") == "c3"
    first = page.locator("#list bdi").first.text_content()
    page.locator("#list button").first.dblclick()
    assert page.text_content("#word") == first
    page.evaluate("showAll()")
    page.mouse.click(290, 700)
    page.wait_for_function("() => selected === null")


@pytest.mark.slow
def test_on_a_phone_each_label_is_nearest_its_own_dot_and_rows_fit_a_finger(small_map, page):
    page.set_viewport_size({"width": 390, "height": 700})
    for word in ("a3", "c3"):
        find(page, word)
        for zoom in (1, 4):  # which puts neighbours out of view
            page.evaluate("factor => (zoomBy(factor), draw())", zoom)
            assert page.evaluate("placed[selected].every(i => labels.some(b => b.i === i))")
            assert page.evaluate(
                "labels.every(a => labels.every(b => a === b || distance(a, b.x, b.y) > distance(a, a.x, a.y)))"
            )
    assert all(own.bounding_box()["height"] >= 44 for own in page.locator("#list button").all())
    before = page.locator("#search").bounding_box()
    page.evaluate("byId('panel').scrollTop = 200")
    assert page.locator("#search").bounding_box() == before


def on_page(page, x, y):
    canvas = page.locator("canvas").bounding_box()
    return canvas["x"] + x, canvas["y"] + y


@pytest.mark.slow
def test_a_click_on_an_arrow_brings_its_word_into_view(small_map, page):
    find(page, "c3")
    arrow = page.evaluate("(zoomBy(8), draw(), labels.find(b => !isInView(toScreen(b.i))))")
    page.mouse.click(*on_page(page, arrow["x"], arrow["y"]))
    assert page.text_content("#word") == arrow["text"]
    assert page.evaluate("(draw(), isInView(toScreen(selected)) && labels.some(b => b.i === selected))")


@pytest.mark.slow
def test_escape_retraces_the_words_and_their_views_and_never_leaves_the_page(small_map, page):
    def state():
        return page.text_content("#word"), page.url, page.evaluate("[view.x, view.y, view.zoom]")

    states = [state()]
    find(page, "c3")
    page.keyboard.press("ArrowLeft")
    for _ in range(2):
        states.append(state())
        page.locator("#list button").last.click()
    page.reload()
    for expected in [*reversed(states), states[0]]:
        page.keyboard.press("Escape")
        assert state() == expected


@pytest.mark.slow
def test_a_tap_beside_a_label_takes_it_and_not_a_nameless_dot(small_map, page):
    page.set_viewport_size({"width": 390, "height": 700})
    page.wait_for_function("() => view.width === 390")
    # For each label, a spot 14 pixels off it that is clearly nearer to it than to any other label.
    spots = page.evaluate("""labels.map(a => [[a.right + 14, a.y], [a.right, a.top - 14], [a.right, a.bottom + 14]]
        .filter(spot => isInView(spot) && distance(buttons, ...spot) > 30)
        .filter(spot => labels.every(b => b === a || distance(b, ...spot) > 24))
        .map(spot => [a.text, ...spot])[0]).filter(Boolean)""")
    assert len(spots) >= 3
    for word, x, y in spots[:3]:
        page.touchscreen.tap(*on_page(page, x, y))
        page.wait_for_function("word => words[selected] === word", arg=word, timeout=5000)
        page.keyboard.press("Escape")
        page.evaluate("draw()")


@pytest.mark.slow
def test_a_map_of_a_models_first_words_does_not_deny_the_others(topics, page, tmp_path):
    topics.save(tmp_path / "m.w2v")
    w2v.load(tmp_path / "m.w2v", limit=30).save_map(tmp_path / "map.html", size=20)
    page.goto((tmp_path / "map.html").as_uri())
    find(page, "e19")
    said = "“e19” is not on this map, which has the 20 commonest words. Nor is it among the next 10."
    assert page.text_content("#about").startswith(said)
