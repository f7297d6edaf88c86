from benchmarks import page


def test_the_page_and_the_headlines_agree_with_the_stored_results():
    readme = page.README.read_text("utf-8")
    assert page.PAGE.read_text("utf-8") == page.render()
    assert readme == page.with_headlines(readme)
