"""Tells whoever runs Zhaoban how its first admin gets in."""

from bot.doorman.pairing import CODE_SECONDS, PLATFORMS


def show_codes(codes: dict[str, str]) -> None:
    for channel, code in codes.items():
        print(
            f"\n{PLATFORMS[channel]}上还没有管理员。请在{PLATFORMS[channel]}里单独对机器人说：\n\n    配对 {code}\n\n"
            f"说的人就是管理员。只能用一次，{CODE_SECONDS // 60} 分钟内有效；过期了就运行 zhaoban pair。",
            flush=True,
        )
