"""Setting a workspace up."""

from pathlib import Path
from typing import Annotated

import typer

from zhaoban.admin import Admin, row
from zhaoban.commands.options import HERE, Address, Folder
from zhaoban.errors import StartError

app = typer.Typer()
dataset = typer.Typer(help="把自己的表格交给照办。", no_args_is_help=True)
app.add_typer(dataset, name="dataset")
contacts = typer.Typer(help="导入通讯录，管理在聊天里加入的人和群。", no_args_is_help=True)
app.add_typer(contacts, name="contacts")


@app.command()
def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="不写就是当前文件夹")] = HERE,
    url: Annotated[str | None, typer.Option(help="手机和别的机器用哪个地址访问，不写就只有本机能访问")] = None,
    host: Annotated[str | None, typer.Option(help="监听的地址，不写就按 --url 来定")] = None,
    port: Annotated[int | None, typer.Option(min=1, max=65535, help="监听的端口，不写就按 --url 来定")] = None,
) -> None:
    """新建一个工作区。"""
    from zhaoban.setup.init import init

    init(folder, url, host, port)


@app.command()
def doctor(workspace: Folder = HERE) -> None:
    """逐项检查设置、数据和各个账号，并告诉你怎么改。不发任何消息。"""
    from zhaoban.setup.doctor import doctor

    raise typer.Exit(0 if doctor(workspace) else 1)


@app.command()
def parse(
    turns: Annotated[list[str] | None, typer.Argument(help="要理解的话；多句就是一段对话")] = None,
    workspace: Folder = HERE,
    jsonl: Annotated[bool, typer.Option("--jsonl", help="从标准输入逐行读 JSON")] = False,
    time: Annotated[bool, typer.Option("--time", help="只解析时间")] = False,
) -> None:
    """看看一句话会被理解成什么，不执行任何操作。"""
    from zhaoban.parse import parse

    parse(workspace, turns or [], jsonl=jsonl, time=time)


@dataset.command("add")
def dataset_add(
    file: Annotated[Path, typer.Argument(metavar="文件", resolve_path=True, help="一个表格，或者放着多份导出的文件夹")],
    workspace: Folder = HERE,
    name: Annotated[str | None, typer.Option(help="大家怎么称呼这份数据")] = None,
    yes: Annotated[bool, typer.Option("--yes", help="不再询问，直接写入")] = False,
) -> None:
    """看一个表格里有什么，把它加进 zhaoban.toml。"""
    from zhaoban.setup.dataset_add import add_dataset

    add_dataset(workspace, file, name, yes)


@contacts.command("import")
def contacts_import(
    source: Annotated[str, typer.Argument(metavar="文件|dingtalk", help="一个表格，或者写 dingtalk 从钉钉读")],
    workspace: Folder = HERE,
    yes: Annotated[bool, typer.Option("--yes", help="不再询问，直接写入；拿不准是不是同一个人的会跳过")] = False,
) -> None:
    """把同事和部门导入 zhaoban.toml，先给你看会改什么。"""
    from zhaoban.contacts.importing import import_contacts

    import_contacts(workspace, source, yes)


@contacts.command("admitted")
def contacts_admitted(workspace: Folder = HERE, coordinator: Address = None) -> None:
    """查看在聊天里加入、忽略和等着决定的人和群。"""
    found = Admin(workspace, coordinator).call("GET", "admissions")["admissions"]
    for each in found:
        row(each["name"], each["state"], each["address"], f"经手：{each['decided_by']}" if each["decided_by"] else "")
    if not found:
        row("除了 zhaoban.toml 里写的，还没有别人。")


@contacts.command("remove")
def contacts_remove(name: str, workspace: Folder = HERE, coordinator: Address = None) -> None:
    """移除一个人（包括写在 zhaoban.toml 里的），或者在聊天里加入、忽略的群，立即生效。"""
    row(Admin(workspace, coordinator).call("DELETE", "admissions", name)["text"])


@app.command()
def pair(workspace: Folder = HERE, coordinator: Address = None) -> None:
    """换一个配对码，给还没有管理员的平台用。"""
    from zhaoban.contacts.pairing import show_codes

    if not (codes := Admin(workspace, coordinator).call("POST", "pairing")["codes"]):
        raise StartError("不需要配对：没有配置钉钉或企业微信，或者上面已经有管理员了。")
    show_codes(codes)
