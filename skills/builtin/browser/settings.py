from skills.settings import Section


class BrowserSettings(Section):
    """`[browser]` in zhaoban.toml."""
