"""The console as Chromium shows it."""

from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from tests.browsing import FLAGS, LAPTOP, find_browser
from tests.console.visitor import Visitor


@contextmanager
def a_browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=find_browser(), args=FLAGS)


class Console:
    """A signed-in profile whose cache is empty at first."""

    def __init__(self, browser, site, account):
        self._url = f"{site.url}/console#/"
        cookies = [Visitor.by_chat(site, account).cookie]
        self.page = browser.new_context(**LAPTOP, storage_state={"cookies": cookies}).new_page()

    def opening(self, address, words):
        """Gives a function that loads the page and waits for these words."""
        self.page.goto("about:blank")

        def load():
            self.page.goto(self._url + address, wait_until="commit")
            self.shows(words)

        return load

    def shows(self, words, part="#view"):
        """Looks at each frame."""
        test = "([part, words]) => document.querySelector(part)?.textContent.includes(words)"
        self.page.wait_for_function(test, arg=[part, words])
