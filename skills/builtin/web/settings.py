from skills.settings import Section


class WebSettings(Section):
    """`[web]` in zhaoban.toml."""
