"""A small CRM that answers "accepted" to every tag, and drops the first request for 乙公司."""

import json
import os
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, unquote, urlsplit


class Crm(HTTPServer):
    def __init__(self, port: int, token: str) -> None:
        super().__init__(("127.0.0.1", port), Handler)
        self.token = token
        self.tags: dict[str, list[str]] = {"甲公司": [], "乙公司": [], "丙公司": ["续约"]}
        self.unlucky = {"乙公司"}
        self.history: list[str] = []

    def note(self, line: str) -> None:
        self.history.append(line)
        print(line, flush=True)

    def answer(self, method: str, path: list[str], query: dict[str, list[str]], body: dict[str, str]) -> object:
        match method, path:
            case "GET", ["untagged"]:
                names = dict.fromkeys(query["name"])
                return {"customers": [name for name in names if query["label"][0] not in self.tags.get(name, [])]}
            case _, ["customers", name, *_] if name not in self.tags:
                return {"errcode": 40404, "errmsg": f"没有叫{name}的客户"}
            case "GET", ["customers", name]:
                return {"errcode": 0, "tags": self.tags[name]}
            case "POST", ["customers", name, "tags"]:
                if name in self.unlucky:
                    self.unlucky.remove(name)
                    self.note(f"丢掉了：{name} {body['label']}")
                elif body["label"] not in self.tags[name]:
                    self.tags[name].append(body["label"])
                    self.note(f"打上了：{name} {body['label']}")
                return {"errcode": 0, "errmsg": "accepted"}
            case "DELETE", ["customers", name, "tags", label]:
                self.tags[name] = [each for each in self.tags[name] if each != label]
                self.note(f"去掉了：{name} {label}")
                return {"errcode": 0}
        return {"errcode": 40001, "errmsg": "没有这个接口"}


class Handler(BaseHTTPRequestHandler):
    server: Crm

    def do_GET(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        if self.headers["Authorization"] != f"Bearer {self.server.token}":
            self.send_error(401)
            return
        url = urlsplit(self.path)
        path = [unquote(part) for part in url.path.split("/")[1:]]
        answer = self.server.answer(self.command, path, parse_qs(url.query), body)
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    do_POST = do_DELETE = do_GET

    def log_message(self, *_: object) -> None:
        pass


if __name__ == "__main__":
    Crm(int(sys.argv[1]), os.environ["CRM_TOKEN"]).serve_forever()
