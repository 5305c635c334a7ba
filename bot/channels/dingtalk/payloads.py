"""The shapes of what DingTalk pushes. The SDK's own message class is not used: it drops audio and fails on a stub."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, Json, ValidationError, ValidatorFunctionWrapHandler, WrapValidator
from pydantic.alias_generators import to_camel
from pydantic_core import PydanticUseDefault


def _or_default(value: object, validate: ValidatorFunctionWrapHandler) -> object:
    try:
        return validate(value)
    except ValidationError:
        raise PydanticUseDefault from None


# Quotes and newer types of message are undocumented. A surprise in one field must not cost the whole message.
_lenient = WrapValidator(_or_default)
_Words = Annotated[str, _lenient]


class _Payload(BaseModel):
    # A payload holds the session webhook, which must not reach a log by way of an error.
    model_config = ConfigDict(alias_generator=to_camel, hide_input_in_errors=True, coerce_numbers_to_str=True)


class _Worded(_Payload):
    text: _Words = ""
    content: _Words = ""
    """Where some quotes have their text."""

    @property
    def words(self) -> str:
        return self.text or self.content


class Segment(_Worded):
    type: _Words = ""
    download_code: _Words = ""


class Content(_Worded):
    rich_text: Annotated[list[Segment], _lenient] = []
    recognition: _Words = ""
    download_code: _Words = ""
    file_name: _Words = ""
    card_content: Any = None

    @property
    def has_picture(self) -> bool:
        return any(segment.type == "picture" or segment.download_code for segment in self.rich_text)


class Replied(_Payload):
    msg_type: _Words = ""
    sender_id: _Words = ""
    content: Annotated[Content, _lenient] = Content()


class Text(_Payload):
    content: _Words = ""
    is_reply_msg: Annotated[bool, _lenient] = False
    replied_msg: Annotated[Replied | None, _lenient] = None


class Envelope(_Payload):
    msg_id: str = Field(min_length=1)
    conversation_id: str
    conversation_type: str
    conversation_title: _Words = ""
    sender_id: _Words = ""
    sender_staff_id: _Words = ""
    sender_nick: _Words = ""
    sender_corp_id: _Words = ""
    chatbot_corp_id: _Words = ""
    chatbot_user_id: _Words = ""
    session_webhook: _Words = ""
    session_webhook_expired_time: Annotated[float, _lenient] = 0
    msgtype: _Words = ""
    text: Annotated[Text | None, _lenient] = None
    content: Annotated[Content, _lenient] = Content()
    at_users: Annotated[list[Any], _lenient] = []
    original_process_query_key: _Words = ""
    error_message: _Words = ""

    @property
    def in_group(self) -> bool:
        return self.conversation_type != "1"

    @property
    def staff_id(self) -> str:
        """Another company's staff id could be the same as one of ours."""
        companies = {self.sender_corp_id, self.chatbot_corp_id} - {""}
        return self.sender_staff_id if len(companies) < 2 else ""


class _Action(_Payload):
    action_ids: list[str] = Field(min_length=1)
    params: dict[str, Any] | None = None


class _ClickContent(_Payload):
    card_private_data: _Action


class Click(_Payload):
    user_id: str = Field(min_length=1)
    content: Json[_ClickContent]
