from html.parser import HTMLParser

import polars as pl

from edgewise.drawing.figures import canvas
from edgewise.drawing.page import MOST_ROWS, Code, Page, Picture, Section, Table

MARKUP = '"><script src=//x>&amp; $\\no{$ 中'


class Parsed(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.tags, self.texts, self.sources = set(), [], []
        self.feed(page.html())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.sources += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, text):
        self.texts.append(text)


def test_every_text_stays_text_and_nothing_is_fetched():
    with canvas(3, 2) as figure:
        figure.subplots().bar([MARKUP], [1])
    table = Table(pl.DataFrame({MARKUP: [MARKUP]}), MARKUP, [0])
    blocks = [MARKUP, [MARKUP], Code(MARKUP), table, Picture(figure, MARKUP)]
    parsed = Parsed(Page(MARKUP, [MARKUP], [Section(MARKUP, blocks)], MARKUP, {MARKUP: MARKUP}))
    assert "script" not in parsed.tags
    assert parsed.texts.count(MARKUP) == 14
    assert [source[:15] for source in parsed.sources] == ["data:image/png;"]


def test_a_notebook_typesets_no_dollar_signs():
    assert Page("$1 and $2")._repr_html_().startswith('<div class="tex2jax_ignore mathjax_ignore">')


def test_a_long_table_says_that_it_is_cut():
    page = Page("", sections=[Section("", [pl.DataFrame({"n": range(10 * MOST_ROWS)})])])
    assert page.html().count("<td") == MOST_ROWS
    assert "The first 500 of 5,000 rows." in Parsed(page).texts
