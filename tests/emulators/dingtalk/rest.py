"""The HTTP endpoints for tokens, messages, files and cards."""

import re
import time
import uuid
from dataclasses import replace

from aiohttp import web

from tests.emulators.dingtalk.chats import Message, render
from tests.emulators.dingtalk.state import Answer, api_error, oapi_error

_MESSAGE_BYTES = 15_000
_CARD_PARAMETER_BYTES = 1024
_PARAMETERS = {
    "sampleText": ["content"],
    "sampleMarkdown": ["title", "text"],
    "sampleImageMsg": ["photoURL"],
    "sampleFile": ["mediaId", "fileName", "fileType"],
    "sampleActionCard2": ["title", "text", "actionTitle1", "actionURL1", "actionTitle2", "actionURL2"],
}
_UPLOAD_FORMATS = {
    "image": {"jpg", "gif", "png", "bmp"},
    "file": {"doc", "docx", "xls", "xlsx", "ppt", "pptx", "zip", "pdf", "rar"},
}
_FILE_MESSAGE_FORMATS = {"xlsx", "pdf", "zip", "rar", "doc", "docx"}
_TEXT_FORMATS = {"csv", "txt", "md"}
_BAD_FORM = 40035
_SIGNATURE = "Signature=a%2Bb%2Fc%3D%7E"


class Rest:
    def __init__(self, state):
        self.state = state

    async def token(self, request):
        state = self.state
        body = await state.body_of(request)
        state.require_strings(body, ["appKey", "appSecret"])
        if (body["appKey"], body["appSecret"]) != (state.client_id, state.client_secret):
            raise api_error("invalidClientIdOrSecret", "无效的clientId或者clientSecret")
        if not self.state.is_live(state.token):
            state.token = state.new_secret()
        state.token_expires = time.monotonic() + state.switches.token_seconds
        return {"accessToken": state.token, "expireIn": state.switches.token_seconds}

    async def webhook(self, request):
        state = self.state
        chat, expires = state.webhooks.get(request.query.get("session"), (None, 0))
        if time.time() >= expires:
            raise oapi_error(300001, "session 不存在")
        body = await state.body_of(request, _BAD_FORM)
        kind = body.get("msgtype")
        state.require(kind in ("text", "markdown", "actionCard"), _BAD_FORM, f"msgtype {kind}")
        content = body.get(kind)
        state.require_strings(content, ["content"] if kind == "text" else ["title", "text"], _BAD_FORM)
        shown = {"text": content["content"], "markup": []} if kind == "text" else self._render(content["text"])
        state.require(len(shown["text"].encode()) <= _MESSAGE_BYTES, _BAD_FORM, "the text is too long")
        mentions = [each for each in body.get("at", {}).get("atUserIds", []) if f"@{each}" in shown["text"]]
        for staff_id in mentions:
            shown["text"] = re.sub(rf"\s*@{re.escape(staff_id)}(?!\S)", "", shown["text"])
        if body.get("at", {}).get("isAtAll"):
            shown["markup"].append("mention")
        buttons = content.get("btns", [])
        for button in buttons:
            state.require_strings(button, ["title", "actionURL"], _BAD_FORM)
        actions = [{"text": button["title"], "url": button["actionURL"]} for button in buttons]
        state.chats[chat].append(Message(chat, "webhook", actions=actions, mentions=mentions, **shown))
        return {"errcode": 0, "errmsg": "ok"}

    async def group(self, request):
        body = await self._authorised(request, "qyapi_robot_sendmsg")
        self.state.require_strings(body, ["openConversationId"])
        chat, shown = body["openConversationId"], self._shown(body)
        if chat in self.state.switches.unknown_chats:
            raise api_error("invalid.openConversationId")
        receipt = uuid.uuid4().hex
        self.state.chats[chat].append(Message(chat, "api", receipt=receipt, **shown))
        return {"processQueryKey": receipt}

    async def direct(self, request):
        body = await self._authorised(request, "qyapi_robot_sendmsg")
        people, switches = body.get("userIds"), self.state.switches
        self.state.require(isinstance(people, list) and 0 < len(people) <= 20, "invalidParameter.userIds", "1 to 20")
        shown, receipt = self._shown(body), uuid.uuid4().hex
        for person in set(people) - switches.unknown_chats - switches.throttled_staff:
            self.state.chats[person].append(Message(person, "api", receipt=receipt, **shown))
        return {
            "processQueryKey": receipt,
            "invalidStaffIdList": [person for person in people if person in switches.unknown_chats],
            "flowControlledStaffIdList": [person for person in people if person in switches.throttled_staff],
        }

    async def upload(self, request):
        state = self.state
        form = await request.post()
        kind, media = form.get("type"), form.get("media")
        state.require(isinstance(media, web.FileField), _BAD_FORM, "media must be a file")
        with media.file:
            content = media.file.read()
        if not self.state.is_live(request.query.get("access_token")):
            raise oapi_error(40014, "不合法的access_token")
        if "qyapi_base" not in state.switches.scopes:
            raise oapi_error(60011, "没有调用该接口的权限")
        state.require(kind in _UPLOAD_FORMATS, 40004, f"type {kind}")
        state.require(
            media.filename.rpartition(".")[2].lower() in self._with_text(_UPLOAD_FORMATS[kind]), 40005, media.filename
        )
        if not 0 < len(content) <= (state.switches.image_bytes if kind == "image" else state.switches.file_bytes):
            raise oapi_error(40006, "不合法的文件大小")
        media_id = "@" + uuid.uuid4().hex
        state.media[media_id] = kind, media.filename, content
        return {"errcode": 0, "errmsg": "ok", "media_id": media_id, "type": kind, "created_at": int(time.time() * 1000)}

    async def download(self, request):
        state = self.state
        body = await self._authorised(request, "qyapi_robot_sendmsg")
        state.require_strings(body, ["downloadCode", "robotCode"])
        state.require(body["robotCode"] == state.client_id, "invalidParameter.robotCode", body["robotCode"])
        if time.monotonic() >= state.downloads.get(body["downloadCode"], (None, 0))[1]:
            raise api_error("invalidParameter.robotCode.downloadCode")
        return {"downloadUrl": f"{state.url}/files/{body['downloadCode']}.file?{_SIGNATURE}"}

    async def fetch(self, request):
        if "Content-Type" in request.headers or not request.raw_path.endswith(f"?{_SIGNATURE}"):
            self.state.violations.append("a download's signature was broken")
            raise Answer(403, "SignatureDoesNotMatch")
        return web.Response(body=self.state.downloads[request.match_info["code"]][0])

    async def create_card(self, request):
        state = self.state
        body = await self._authorised(request, "Card.Instance.Write")
        state.require_strings(body, ["cardTemplateId", "outTrackId", "openSpaceId"])
        name, parameters = body["outTrackId"], self._card_parameters(body)
        space, _, chat = body["openSpaceId"].removeprefix("dtv1.card//").partition(".")
        model = {"IM_GROUP": "imGroupOpen", "IM_ROBOT": "imRobotOpen"}.get(space)
        state.require(body["openSpaceId"].startswith("dtv1.card//") and model and chat, "param.spaceId", "openSpaceId")
        space_model, delivery = body.get(f"{model}SpaceModel"), body.get(f"{model}DeliverModel") or {}
        state.require(isinstance(space_model, dict), "param.spaceModel", f"{model}SpaceModel")
        state.require(delivery.get("robotCode") == state.client_id, "param.deliverModel", "robotCode")
        state.require(space == "IM_GROUP" or delivery.get("spaceType") == space, "param.deliverModel", "spaceType")
        if body["cardTemplateId"] not in state.switches.templates:
            raise api_error("param.templateNotExist")
        if name in state.cards:
            raise api_error("param.cardAlreadyExist")
        shown = self._card_face(parameters)
        state.cards[name] = {**body, "chat": chat, "parameters": parameters}
        delivered = state.switches.cards_delivered and chat not in state.switches.unknown_chats
        receipt, mentions = uuid.uuid4().hex, delivery.get("atUserIds", {})
        state.require(isinstance(mentions, dict), "param.deliverModel", "atUserIds must map ids to names")
        if delivered:
            shown |= {"receipt": receipt, "mentions": list(mentions)}
            forwardable = space_model.get("supportForward", True)
            state.chats[chat].append(Message(chat, "card", card=name, forwardable=forwardable, **shown))
        result = {"spaceType": space, "spaceId": chat, "success": delivered, "carrierId": receipt}
        result["errorMsg"] = "" if delivered else "deliver failed"
        return {"success": True, "result": {"outTrackId": name, "deliverResults": [result]}}

    async def update_card(self, request):
        state = self.state
        body = await self._authorised(request, "Card.Instance.Write")
        state.require_strings(body, ["outTrackId"])
        if body["outTrackId"] not in state.cards:
            raise api_error("param.cardNotExist")
        if state.open_callbacks[body["outTrackId"]]:
            state.violations.append("a card was updated during its callback")
        self.change_card(body["outTrackId"], body)
        return {"success": True, "result": True}

    def change_card(self, name, update):
        card = self.state.cards[name]
        kept = card["parameters"] if update.get("cardUpdateOptions", {}).get("updateCardDataByKey") else {}
        card["parameters"] = kept | self._card_parameters(update)
        shown, chat = self._card_face(card["parameters"]), self.state.chats[card["chat"]]
        chat[:] = [replace(message, **shown) if message.card == name else message for message in chat]

    def _render(self, markdown):
        return render(markdown, self.state.switches.renders_tables)

    def _with_text(self, formats):
        return formats | _TEXT_FORMATS if self.state.switches.takes_text_files else formats

    async def _authorised(self, request, scope):
        if not self.state.is_live(request.headers.get("x-acs-dingtalk-access-token")):
            raise api_error("InvalidAuthentication", "不合法的access_token")
        if scope not in self.state.switches.scopes:
            code = "Forbidden.AccessDenied.AccessTokenPermissionDenied"
            raise api_error(code, "没有调用该接口的权限", 403, accessdenieddetail={"requiredScopes": [scope]})
        return await self.state.body_of(request)

    def _shown(self, body):
        state = self.state
        state.require_strings(body, ["robotCode", "msgKey", "msgParam"])
        state.require(body["robotCode"] == state.client_id, "invalidParameter.robotCode", body["robotCode"])
        state.require(body["msgKey"] in _PARAMETERS, "invalidParameter.msgKey", body["msgKey"])
        state.require(len(body["msgParam"].encode()) <= _MESSAGE_BYTES, "invalidParameter.msgParam.tooLong", "msgParam")
        parameters = state.json_object(body["msgParam"], "invalidParameter.msgParam.invalid", "msgParam")
        state.require_strings(parameters, _PARAMETERS[body["msgKey"]], "invalidParameter.msgParam.invalid")
        match body["msgKey"]:
            case "sampleText":
                return {"text": parameters["content"]}
            case "sampleMarkdown":
                return self._render(parameters["text"])
            case "sampleImageMsg":
                return {"files": [self._media(parameters["photoURL"], "image")], "is_image": True}
            case "sampleFile":
                known = parameters["fileType"] in self._with_text(_FILE_MESSAGE_FORMATS)
                state.require(known, "invalidParameter.msgParam.invalid", "fileType")
                return {"files": [(parameters["fileName"], self._media(parameters["mediaId"], "file")[1])]}
        actions = [{"text": parameters[f"actionTitle{n}"], "url": parameters[f"actionURL{n}"]} for n in (1, 2)]
        return {**self._render(parameters["text"]), "actions": actions}

    def _media(self, media_id, wanted):
        kind, name, content = self.state.media.get(media_id, (None, "", b""))
        self.state.require(kind == wanted, "invalidParameter.msgParam.invalid", f"no {wanted} has this media id")
        return name, content

    def _card_parameters(self, body):
        parameters = body.get("cardData", {}).get("cardParamMap")
        self.state.require(isinstance(parameters, dict), "param.cardData", "cardParamMap")
        for name, value in parameters.items():
            fits = isinstance(value, str) and len(value.encode()) <= _CARD_PARAMETER_BYTES
            self.state.require(fits, "param.cardData", f"{name} must be a string of at most 1 KB")
        return parameters

    def _card_face(self, parameters):
        extra = self.state.json_object(parameters.get("sys_full_json_obj", "{}"), "param.cardData", "sys_full_json_obj")
        buttons = extra.get("msgButtons", [])
        for button in buttons:
            self.state.require_strings(button, ["text", "id" if button.get("request") is True else "url"])
        shown = self._render(parameters.get("markdown", ""))
        if parameters.get("tips"):
            shown["text"] += "\n" + parameters["tips"]
        return {**shown, "actions": buttons}
