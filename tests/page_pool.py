"""Chromium pages that tests reuse. A new browser context costs three times as much CPU as a page load."""

from urllib.parse import urlsplit

VIEWPORT = {"width": 1366, "height": 768}

# On `pagehide`, so that no script of the page can write to the storage afterwards.
CLEAR_STORAGE_ON_EXIT = """() => addEventListener('pagehide', () => {
  localStorage.clear();
  sessionStorage.clear();
})"""


class PagePool:
    """Each page has its own browser context. Only its HTTP cache and history outlast `release_page`."""

    def __init__(self, browser):
        self._browser, self._idle_pages = browser, []

    def acquire_page(self):
        return self._idle_pages.pop() if self._idle_pages else self._create_page()

    def release_page(self, page):
        """Reset `page` for reuse. It is closed instead if it may have storage outside its current origin."""
        if page.context.pages != [page] or page.visited_origins != {_get_origin(page.url)}:
            page.context.close()
            return
        page.unroute_all(behavior="ignoreErrors")
        page.evaluate(CLEAR_STORAGE_ON_EXIT)
        page.goto("about:blank")
        page.context.clear_cookies()
        page.set_viewport_size(VIEWPORT)
        page.visited_origins.clear()
        page.accepts_dialogs = False
        self._idle_pages.append(page)

    def clear_http_caches(self):
        for page in self._idle_pages:
            session = page.context.new_cdp_session(page)
            session.send("Network.clearBrowserCache")
            session.detach()

    def _create_page(self):
        page = self._browser.new_context(viewport=VIEWPORT).new_page()
        page.set_default_timeout(60_000)
        page.errors, page.visited_origins, page.accepts_dialogs = [], set(), False

        def handle_dialog(dialog):
            if page.accepts_dialogs or dialog.type == "beforeunload":
                dialog.accept()
            else:
                dialog.dismiss()

        page.on("dialog", handle_dialog)
        page.on("pageerror", lambda error: page.errors.append(str(error)))
        page.on("console", lambda message: message.type == "error" and page.errors.append(message.text))
        page.on("framenavigated", lambda frame: page.visited_origins.add(_get_origin(frame.url)))
        return page


def _get_origin(url):
    return urlsplit(url)[:2]
