"""A scripted `/v1/audio/transcriptions` on loopback. It takes only what the real ones are known to take."""

import email
import email.policy
import io
import json
import threading
import wave
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "speech-key-123"
MODEL = "asr-1"


class Transcriber(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.requests = []
        self.script = lambda seconds: "你好"
        """Gives the text for a recording of that length, or a status and a body."""
        self.settings = {"base_url": f"http://127.0.0.1:{self.server_port}/v1", "api_key": KEY, "model": MODEL}
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    @property
    def section(self):
        return "\n[speech]\n" + "".join(f'{key} = "{value}"\n' for key, value in self.settings.items())

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        status, body = self._answer(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(status)
        self.send_header("Content-Type", "application/json" if body.startswith("{") else "text/html")
        self.send_header("Retry-After-Ms", "1")
        self.end_headers()
        self.wfile.write(body.encode())

    def _answer(self, body):
        if self.headers["Authorization"] != f"Bearer {KEY}":
            return 401, '{"error": {"message": "Incorrect API key"}}'
        head = f"Content-Type: {self.headers['Content-Type']}\r\n\r\n".encode()
        parts = email.message_from_bytes(head + body, policy=email.policy.HTTP).iter_parts()
        form = {part.get_param("name", header="content-disposition"): part.get_payload(decode=True) for part in parts}
        if self.path != "/v1/audio/transcriptions" or form["model"] != MODEL.encode():
            return 404, '{"error": {"message": "No such model"}}'
        with wave.open(io.BytesIO(form["file"])) as sound:
            if sound.getparams()[:3] != (1, 2, 16_000):
                return 400, '{"error": {"message": "Unsupported audio"}}'
            seconds = sound.getnframes() / 16_000
        self.server.requests.append({"seconds": seconds, "prompt": form.get("prompt", b"").decode()})
        answer = self.server.script(seconds)
        return (200, json.dumps({"text": answer})) if isinstance(answer, str) else answer

    def log_message(self, *_):
        pass
