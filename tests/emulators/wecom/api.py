"""WeCom over HTTP: the self-built app, group webhooks, and the addresses of people's files."""

import time
from urllib.parse import quote

from aiohttp import web

from tests.emulators.wecom.sealing import new_key
from tests.emulators.wecom.state import Refusal


class Api:
    def __init__(self, state, chats):
        self._state, self._chats = state, chats
        self.settings = {"corp_id": "ww0123456789abcdef", "agent_id": 1000002, "secret": state.new_secret()}
        self.settings |= {"token": state.new_secret(), "aes_key": new_key()}
        state.secrets.append(self.settings["aes_key"])
        self.token, self.token_expires = None, 0
        self.webhooks, self.response_codes, self.voices = {}, {}, {}

    def routes(self):
        calls = [
            ("GET", "gettoken", self._gettoken),
            ("POST", "message/send", self._send),
            ("POST", "message/update_template_card", self._update),
            ("POST", "media/upload", self._upload),
            ("GET", "media/get", self._media),
            ("POST", "batch/openuserid_to_userid", self._convert),
            ("POST", "webhook/send", self._webhook_send),
            ("POST", "webhook/upload_media", self._webhook_upload),
        ]
        routes = [web.route(method, f"/cgi-bin/{name}", self._endpoint(name, call)) for method, name, call in calls]
        return [*routes, web.get("/download/{id}", self._download)]

    def _endpoint(self, name, call):
        async def handle(request):
            try:
                fault = self._state.next_fault(name)
                if name != "gettoken" and not name.startswith("webhook"):
                    self._admit(request.query.get("access_token"))
                result = await call(request) or {}
            except Refusal as refusal:
                return web.json_response({"errcode": refusal.code, "errmsg": f"refused: {request.query_string}"})
            if fault == "lose":
                request.transport.abort()
            if isinstance(result, bytes):
                return web.Response(body=result, content_type="audio/amr")
            return web.json_response({"errcode": 0, "errmsg": "ok"} | result)

        return handle

    def _admit(self, token):
        self._state.require(token, 41001, "no access_token")
        if token != self.token:
            raise Refusal(40014)
        if time.monotonic() > self.token_expires:
            raise Refusal(42001)
        if not self._state.switches.trusted_ip:
            raise Refusal(60020)

    async def _gettoken(self, request):
        if dict(request.query) != {"corpid": self.settings["corp_id"], "corpsecret": self.settings["secret"]}:
            raise Refusal(40001)
        if time.monotonic() > self.token_expires:
            self.token, self.token_expires = self._state.new_secret(), time.monotonic() + 7200
        return {"access_token": self.token, "expires_in": 7200}

    async def _agent_body(self, request):
        body = await request.json()
        self._state.require(body.get("agentid") == self.settings["agent_id"], 40056, "wrong agentid")
        return body

    async def _send(self, request):
        body, members = await self._agent_body(request), self._state.switches.app_members
        userid = body.get("touser", "")
        self._state.require(userid and userid != "@all" and "|" not in userid, 40058, "meant for one person")
        fields = self._chats.read(body, "app", ("text", "markdown", "template_card", "file", "image"), 2048)
        if members is not None and userid not in members:
            raise Refusal(81013)
        try:
            self._state.spend(("app", userid), 45009, self._state.switches.per_minute)
        except Refusal:
            self._state.violations.append("a message over the app's rate was dropped without a word")
        else:
            self._chats.add(userid, "app", fields)

    async def _update(self, request):
        body = await self._agent_body(request)
        self._state.require(body.get("response_code") in self.response_codes, 40058, "unknown or spent response_code")
        self._state.require(body.get("atall") or body.get("userids"), 40058, "whose card?")
        self._chats.update(*self.response_codes.pop(body["response_code"]), body.get("template_card", {}))

    async def _keep(self, request, owner):
        media = (await request.post()).get("media")
        self._state.require(isinstance(media, web.FileField), 44001, "the multipart field is `media`")
        with media.file:
            data = media.file.read()
        self._state.require(len(data) > 5, 40006, "too small")
        return {"media_id": self._state.keep_media(owner, request.query.get("type"), media.filename, data)}

    async def _upload(self, request):
        return await self._keep(request, "app")

    async def _media(self, request):
        if request.query.get("media_id") not in self.voices:
            raise Refusal(40007)
        return self.voices[request.query["media_id"]]

    async def _convert(self, request):
        asked = (await request.json())["open_userid_list"]
        members = (self._state.switches.app_members or {}).items()
        return {
            "userid_list": [{"open_userid": hidden, "userid": plain} for plain, hidden in members if hidden in asked]
        }

    def _group(self, request):
        if request.query.get("key") not in self.webhooks:
            raise Refusal(93000)
        return self.webhooks[request.query["key"]]

    async def _webhook_send(self, request):
        group = self._group(request)
        fields = self._chats.read(await request.json(), group, ("text", "markdown", "markdown_v2", "file"), 4096)
        self._state.spend(("webhook", group), 45009, 20, 1200)
        self._chats.add(group, "webhook", fields)

    async def _webhook_upload(self, request):
        self._state.require(request.query.get("type") in ("file", "voice"), 40004, "a webhook uploads no other type")
        return await self._keep(request, self._group(request))

    async def _download(self, request):
        try:
            self._state.next_fault("download")
        except Refusal as refusal:
            return web.Response(status=refusal.code)
        name, sealed, ends = self._state.downloads.get(request.match_info["id"], ("", b"", 0))
        if time.monotonic() > ends:
            return web.Response(status=403)
        return web.Response(body=sealed, headers={"Content-Disposition": f'attachment; filename="{quote(name)}"'})
