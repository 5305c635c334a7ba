"""Someone at the console, as far as the server can tell: a cookie and its CSRF token."""

import urllib3


def ask_for_link(site, account):
    chat = site.chat(f"@{account}")
    chat.say(account, "登录")
    return link_to(chat)


def link_to(chat):
    while not (link := chat.reply()["link"]):  # News of an earlier run may come first.
        pass
    return link


def enter(site, link, **headers):
    body = {"link": link.rpartition("=")[2]}
    return urllib3.request("POST", f"{site.url}/api/session", json=body, headers=headers, retries=False)


class Visitor:
    def __init__(self, site, entered):
        assert entered.status == 200, entered.json()
        self._url = site.url
        self.me = entered.json()
        self.headers = {"Cookie": entered.headers["Set-Cookie"].partition(";")[0], "X-CSRF-Token": self.me["csrf"]}

    @classmethod
    def by_chat(cls, site, account):
        return cls(site, enter(site, ask_for_link(site, account)))

    @classmethod
    def by_token(cls, site):
        return cls(site, site.request("POST", "/api/session", {}))

    @property
    def cookie(self):
        """As a browser stores it."""
        name, value = self.headers["Cookie"].split("=")
        return {"name": name, "value": value, "domain": "127.0.0.1", "path": "/"}

    def request(self, method, path, body=None, **headers):
        options = {"json": body, "headers": self.headers | headers, "retries": False, "timeout": 60}
        return urllib3.request(method, self._url + path, **options)

    def status(self, method, path, body=None, **headers):
        return self.request(method, path, body, **headers).status

    def get(self, path):
        response = self.request("GET", path)
        assert response.status == 200, (path, response.json())
        return response.json()

    def post(self, path, body):
        response = self.request("POST", path, body)
        assert response.status == 200, response.json()
        return response.json()

    def all(self, path, key):
        """Every page. `path` has a query."""
        pages = [self.get(path)]
        while pages[-1]["next"]:
            pages.append(self.get(f"{path}&before={pages[-1]['next']}"))
        return [item for page in pages for item in page[key]]
