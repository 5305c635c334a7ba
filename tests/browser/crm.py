"""A site on loopback whose pages each test writes."""

import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

PASSWORD = "s3cret-pa55"
LOGIN = """<form method=post action=/login><input name=u placeholder=请输入用户名><input name=p type=password>
<button>登 录</button></form>"""
FORM = """<form method=post action=/save><table>
<tr><td>* 客户：<td><input name=name maxlength=8><tr><td>金额<td><input name=amount required></table>
<button>保存</button></form>"""


class Crm(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.reset()
        self.session = 1
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def reset(self):
        """A page is HTML, or a function of the request that gives HTML or answers by itself."""
        self.pages = {"/": "首页", "/new": FORM, "/save": self.save}
        self.asked, self.saved = [], []

    def save(self, request):
        self.saved.append(request.form)
        return "保存成功"

    def stop(self):
        self.closing.set()
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        crm, address = self.server, urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        self.form = dict(parse_qsl(body or address.query))
        crm.asked.append(address.path)
        cookie = f"crm{crm.server_port}={crm.session}"
        with suppress(ConnectionError):
            if address.path == "/login" and self.form == {"u": "robot", "p": PASSWORD}:
                self.answer(303, {"Location": "/", "Set-Cookie": cookie})
            elif address.path == "/login":
                self.show(f"{LOGIN}<p style='color: red; font-size: 40px'>密码 {self.form.get('p')} 不对")
            elif cookie not in self.headers.get("Cookie", ""):
                self.show(LOGIN)
            elif (page := crm.pages.get(address.path)) is None:
                self.answer(404, {}, b"gone")
            elif html := page(self) if callable(page) else page:
                self.show(html)

    do_POST = do_GET

    def show(self, html, status=200):
        self.answer(status, {"Content-Type": "text/html; charset=utf-8"}, f"<!doctype html>{html}".encode())

    def answer(self, status, headers, body=b""):
        headers = headers | ({"Content-Length": len(body)} if body else {"Connection": "close"})
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
