"""The commands of a subscribed AI bot. Each takes the connection, the req_id and the body."""

import base64
import hashlib
import secrets
import time
from dataclasses import replace

from tests.emulators.wecom.state import Refusal

_KINDS = ("markdown", "template_card", "file", "image", "voice", "video")
_MARKDOWN_BYTES = 20480


class Commands:
    def __init__(self, state, chats):
        self._state, self._chats = state, chats
        self._uploads, self._streams = {}, {}
        self.by_name = {
            "ping": lambda *frame: None,
            "aibot_respond_msg": self._respond,
            "aibot_send_msg": self._send,
            "aibot_respond_update_msg": self._update,
            "aibot_upload_media_init": self._upload_init,
            "aibot_upload_media_chunk": self._upload_chunk,
            "aibot_upload_media_finish": self._upload_finish,
        }

    def _callback(self, connection, req_id, kind, seconds):
        callback = self._state.callbacks.get(req_id)
        self._state.require(callback and callback.kind == kind, 846605, f"this req_id is not that of a {kind}")
        if callback.connection is not connection and not self._state.switches.replies_survive_reconnect:
            raise Refusal(846605)
        if time.monotonic() - callback.at > seconds:
            raise Refusal(846604)
        return callback

    def _spend(self, chat):
        self._state.next_fault("message")
        self._state.spend(("bot", chat), 846607, self._state.switches.per_minute)

    def _show(self, chat, via, body):
        fields = self._chats.read(body, "bot", _KINDS, _MARKDOWN_BYTES)
        self._spend(chat)
        self._chats.add(chat, via, fields)

    def _respond(self, connection, req_id, body):
        callback = self._callback(connection, req_id, "message", 86400)
        if body.get("msgtype") == "stream":
            self._stream(callback, body)
        else:
            self._show(callback.chat, "reply", body)
            callback.answered = True

    def _stream(self, callback, body):
        switches, shown, stream = self._state.switches, self._chats.shown[callback.chat], body.get("stream", {})
        fields = self._chats.read(body, "bot", ["stream"], _MARKDOWN_BYTES)
        self._state.require(stream.get("id") and "msg_item" not in stream, 40058, "bad stream")
        index, ends = self._streams.get(stream["id"], (len(shown), time.monotonic() + switches.stream_seconds))
        if time.monotonic() > ends:
            raise Refusal(846608)
        if index == len(shown) or switches.stream_refreshes_count:
            self._spend(callback.chat)
        if index == len(shown):
            self._chats.add(callback.chat, "reply", fields)
        shown[index] = replace(shown[index], **fields)
        callback.answered = bool(stream.get("finish"))
        self._streams[stream["id"]] = index, 0 if callback.answered else ends

    def _send(self, connection, req_id, body):
        state, chat = self._state, body.get("chatid")
        state.require(req_id not in state.callbacks, 846605, "a send needs a req_id of its own")
        state.require(chat and body.get("chat_type") in (None, 1, 2), 40058, "bad chatid or chat_type")
        if chat not in state.chat_types:
            raise Refusal(846607)
        state.require(body.get("chat_type") in (None, state.chat_types[chat]), 40058, "wrong chat_type")
        if state.chat_types[chat] == 2 and not state.switches.group_send:
            raise Refusal(600039)
        if body.get("msgtype") in _KINDS[2:] and not state.switches.media_send:
            raise Refusal(40008)
        self._show(chat, "send", body)

    def _update(self, connection, req_id, body):
        callback = self._callback(connection, req_id, "click", self._state.switches.click_seconds)
        self._state.require(not callback.answered, 846605, "a click takes one update")
        self._state.require(body.get("response_type") == "update_template_card", 40058, "bad response_type")
        # With `userids`, everyone else keeps the card as it was, and theirs is the copy that is shown here.
        if "userids" not in body:
            self._chats.update(callback.chat, callback.task_id, body.get("template_card", {}))
        callback.answered = True

    def _upload_init(self, connection, req_id, body):
        self._state.require(body.keys() >= {"type", "filename", "total_size", "total_chunks"}, 40058, "bad upload")
        self._state.require(body["total_chunks"] in range(1, 101), 40058, "too many chunks")
        self._state.spend("uploads", 45009, 30)
        upload_id = secrets.token_hex(8)
        self._uploads[upload_id] = body, {}, time.monotonic() + 1800
        return {"upload_id": upload_id}

    def _upload(self, body):
        announced, chunks, ends = self._uploads.get(body.get("upload_id"), (None, None, 0))
        self._state.require(time.monotonic() < ends, 40058, "no such upload_id")
        return announced, chunks

    def _upload_chunk(self, connection, req_id, body):
        announced, chunks = self._upload(body)
        index, data = body.get("chunk_index"), base64.b64decode(body.get("base64_data", ""), validate=True)
        self._state.require(type(index) is int and 0 <= index < announced["total_chunks"], 40058, "bad chunk_index")
        self._state.require(0 < len(data) <= 512 * 1024, 40058, f"a chunk of {len(data)} bytes")
        chunks.setdefault(index, data)

    def _upload_finish(self, connection, req_id, body):
        announced, chunks = self._upload(body)
        data = b"".join(chunks[index] for index in sorted(chunks))
        whole = (len(chunks), len(data)) == (announced["total_chunks"], announced["total_size"])
        self._state.require(whole and announced.get("md5") in (None, hashlib.md5(data).hexdigest()), 40058, "bad file")
        media_id = self._state.keep_media("bot", announced["type"], announced["filename"], data)
        return {"type": announced["type"], "media_id": media_id, "created_at": int(time.time())}
