"""The `[speech]` section."""

from typing import Literal, Self

from pydantic import Field, HttpUrl, model_validator

from skills.settings import Secret, Section

SET_UP = (
    "请管理员在 zhaoban.toml 的 [speech] 里填上转写接口（base_url 和 model）；"
    '或者在一个节点上运行 pip install ".[voice]"，并在 [speech] 里写 download_from = "modelscope"。'
)


class SpeechSettings(Section):
    base_url: HttpUrl | None = None
    """An OpenAI-compatible endpoint, which is asked first."""
    api_key: Secret | None = None
    model: str = ""
    timeout: float = Field(20, gt=0, le=60)
    local_model: str = ""
    """A FunASR model's folder or, with `download_from`, its name there."""
    download_from: Literal["modelscope", "huggingface"] | None = None

    @property
    def has_local_model(self) -> bool:
        return bool(self.local_model or self.download_from)

    @model_validator(mode="after")
    def _is_usable(self) -> Self:
        if bool(self.base_url) != bool(self.model):
            raise ValueError("转写接口的 base_url 和 model 要一起填；本机的模型写在 local_model 里")
        if not self.base_url and not self.has_local_model:
            raise ValueError('请填上 base_url 和 model，或者 local_model，或者 download_from = "modelscope"')
        return self
