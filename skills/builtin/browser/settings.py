"""`[browser]` in zhaoban.toml. A control is named by its label, text or placeholder, or by `css=`."""

import re
from dataclasses import replace
from typing import Annotated, Self
from urllib.parse import urljoin

from pydantic import Field, field_validator, model_validator

from skills.context import Context
from skills.dataset import DatasetConfig, Names
from skills.errors import NotDone
from skills.settings import Secret, Section

Host = Annotated[str, Field(pattern=r"^(https?://)?(\*\.)?[^\s/*@]+/?$")]


class LoginSettings(Section):
    url: str = ""
    username: str = "账号|帐号|用户名|登录名|登录账号|工号|手机号|邮箱|username|email"
    password: str = "css=input[type=password]"
    submit: str = "登录|登陆|立即登录|login|sign in"


class PageSettings(Section):
    url: str = ""
    menu: Names = []
    """What to click to get there."""
    filters: dict[str, str] = {}
    """The fields that reading may fill, with their usual values. An empty one is left alone."""
    start: str | None = None
    end: str | None = None
    """With `start`, the fields that take a period's first and last day."""
    date_format: str = "%Y-%m-%d"
    search: str | None = None
    export: str = "导出|导出Excel|导出CSV|下载"
    confirm: str | None = None
    """The button in a dialog that follows `export` or `submit`."""
    table: str | None = None
    next: str | None = None
    date: str | None = None
    measures: list[str] = []
    dimensions: list[str] = []
    exclude: dict[str, Names] = {}
    personal: list[str] = []
    unmasked: bool = False
    """Whether a download from here may hold personal details whole."""
    fields: dict[str, str] = {}
    """For each field of the form, the column that fills it."""
    submit: str = "保存|提交"
    success: str | None = None
    rejected: Names = []
    """With `success`, the words by which the page says what became of a form."""

    @model_validator(mode="after")
    def _both_days(self) -> Self:
        if bool(self.start) != bool(self.end):
            raise ValueError("start 和 end 要一起写")
        return self

    def as_dataset(self, name: str) -> DatasetConfig:
        return DatasetConfig(
            source=name, **self.model_dump(include={"date", "measures", "dimensions", "exclude", "personal"})
        )


class SiteSettings(Section):
    url: str = Field(pattern=r"^(https?://[^\s/@]+(/\S*)?|\$\{\w+\}\S*)$")
    aliases: list[str] = []
    username: str | None = None
    password: Secret | None = None
    login: LoginSettings = LoginSettings()
    hosts: list[Host] = []
    """Where else its pages may go or load from."""
    reading: list[str] = []
    """More buttons that change nothing."""
    background: list[str] = []
    """Parts of the addresses that its pages keep asking, such as a long poll. They are not waited for."""
    timeout: float = Field(20, gt=0, le=300)
    pages: dict[str, PageSettings] = {}

    @field_validator("password")
    @classmethod
    def _from_environment(cls, password: Secret | None) -> Secret | None:
        if password and not re.fullmatch(r"\$\{\w+\}", password.written):
            raise ValueError('密码不要写在这里，请写成 password = "${环境变量}"')
        return password

    def address(self, path: str) -> str:
        return urljoin(self.url, path)

    def page(self, said: str | None) -> tuple[str, PageSettings]:
        """Only a page that is declared, since merely opening an address can change things."""
        if said is None and len(self.pages) <= 1:
            return next(iter(self.pages.items()), ("首页", PageSettings()))
        name = _called(said or "", {name: [page.url] for name, page in self.pages.items()}, "页面", "页面|页|数据|列表")
        return name, self.pages[name]


class BrowserSettings(Section):
    path: str | None = None
    """The browser's program, if it is not found by itself."""
    sandbox: bool = True
    max_mb: int = Field(200, ge=1, le=2000)
    """Of a page or a download."""
    sites: dict[str, SiteSettings] = {}

    def site(self, said: str) -> tuple[str, SiteSettings]:
        name = _called(said, {name: site.aliases for name, site in self.sites.items()}, "网站", "后台|网站|系统")
        return name, self.sites[name]


def site_for(ctx: Context, said: str) -> tuple[BrowserSettings, str, SiteSettings]:
    """Reads only this site's variables, since a node need not have those of the others."""
    written = BrowserSettings.model_validate(ctx.sections.get("browser") or {})
    name, site = written.site(said)
    section = f"browser.sites.{name}"
    own = replace(ctx, sections={"browser": written.model_dump(exclude={"sites"}), section: site.model_dump()})
    return own.settings("browser", BrowserSettings), name, own.settings(section, SiteSettings)


def _called(said: str, known: dict[str, list[str]], what: str, endings: str) -> str:
    """A sentence may add or drop an ending such as 后台."""

    def bare(name: str) -> str:
        return re.sub(f"({endings})$", "", name.strip()).casefold()

    if said in known:
        return said
    found = [name for name, others in known.items() if bare(said) in {bare(each) for each in (name, *others) if each}]
    if len(found) != 1:
        message = f"没有叫「{said}」的{what}。" if said and not found else f"要用哪个{what}？"
        hint = (
            f"现在有：{'、'.join(found or known)}。" if known else "请管理员在 zhaoban.toml 的 [browser.sites] 里添加。"
        )
        raise NotDone(message, code="unknown_name", hint=hint, passing=False)
    return found[0]
