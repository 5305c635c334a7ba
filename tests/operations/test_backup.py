"""The archive: whole, private, and refused unless it is sound."""

import io
import os
import shutil
import tarfile

import pytest
import sqlalchemy as sa

from bot import tables
from engine.database import migrate
from engine.restores import last_restore
from engine.tables import journal
from scheduler.rules.tables import progress
from zhaoban.environment import database_url, load_secrets, unseen_file
from zhaoban.errors import StartError
from zhaoban.operations import archive, copying
from zhaoban.operations.backup import back_up, outside
from zhaoban.operations.copying import connected
from zhaoban.operations.database_check import check_database
from zhaoban.operations.original import running_original
from zhaoban.operations.restore import restore

URL = "ZHAOBAN_DATABASE_URL"
KEPT = [
    "zhaoban.toml",
    "data/state/address",
    "rules/退款.yaml",
    "data/\udcb1\udced.csv",
    "state/token",
    "state/trash/2027-01-02/1/周报.xlsx",
]
LEFT_OUT = ["state/nodes/a/ledger.db", "state/address", ".venv/pyvenv.cfg", "plugins/__pycache__/a.pyc"]
ENTRY = {"at": 1798902063.8307326, "event": "x", "subject": "甲", "detail": ""}
REPORT = {
    "run": "r",
    "built_at": 1,
    "sha256": "",
    "name": "",
    "limits": ["dataset:工资"],
    "place": "trash",
    "moves": [],
}


def make(folder):
    for name in (*KEPT, *LEFT_OUT):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(os.urandom(2000))
    (folder / "state/token").chmod(0o600)
    with connected(database_url(folder)) as sql:
        migrate(sql)
        sql.execute(sa.insert(journal), [ENTRY, ENTRY])
        sql.execute(sa.insert(tables.reports), REPORT | {"is_placed": True})
        sql.execute(sa.update(progress).values(recorded=5))
        sql.commit()
    return folder


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    root = tmp_path_factory.mktemp("model")
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv(URL, raising=False)
        make(root / "old").chmod(0o700)
        back_up(root / "old", root / "backup")
    return root


@pytest.fixture
def folder(model, tmp_path):
    return shutil.copytree(model / "old", tmp_path / "old")


@pytest.fixture
def file(model, folder, tmp_path):
    return shutil.copy(model / "backup", tmp_path / "backup")


def beside(file):
    return sorted(path.name for path in file.parent.iterdir())


def assert_whole(folder):
    with connected(database_url(folder)) as sql:
        assert sql.scalar(sa.insert(journal).returning(journal.c.id), ENTRY) == 3
        assert set(sql.scalars(sa.select(journal.c.at))) == {ENTRY["at"]}
        assert sql.scalar(sa.select(tables.reports.c.limits)) == REPORT["limits"]
        assert list(sql.scalars(sa.select(progress.c.recorded))) == [5]
        assert last_restore(sql).resumed_at is None


@pytest.mark.parametrize(("settings", "stands_back"), [("", True), ('[server]\nurl = "http://127.0.0.1:8700"', False)])
async def test_on_another_machine_a_copy_that_cannot_ask_waits_for_an_admin(folder, monkeypatch, settings, stands_back):
    (folder / "zhaoban.toml").write_text(settings)
    (folder / "state/address").unlink()
    back_up(folder, file := folder.with_name("backup"))
    monkeypatch.setattr(archive, "this_machine", lambda: "elsewhere")
    restore(new := folder.with_name("new"), file)
    assert bool(await running_original(new, None)) == stands_back
    unseen_file(new).unlink(missing_ok=True)
    assert await running_original(new, None) is None


def test_everything_comes_back_but_ledgers_and_caches(folder, file, tmp_path):
    restore(new := tmp_path / "new", file)
    for name in KEPT:
        assert (new / name).read_bytes() == (folder / name).read_bytes()
        assert (new / name).stat().st_mtime == pytest.approx((folder / name).stat().st_mtime, abs=0.001)
    assert [name for name in LEFT_OUT if (new / name).exists()] == []
    assert [path.stat().st_mode & 0o077 for path in (file, new, new / "state", new / "state/token")] == [0] * 4
    assert_whole(new)


def test_links_are_followed_and_backups_do_not_nest(folder, tmp_path):
    (tmp_path / "shared").mkdir()
    (tmp_path / "shared/a.yaml").write_text("a")
    (folder / "workflows").symlink_to(tmp_path / "shared")
    (folder / "rules/up").symlink_to(tmp_path)
    (folder / "dangling").symlink_to(tmp_path / "nothing")
    back_up(folder, folder / "first")
    back_up(folder, folder / "second")
    restore(new := tmp_path / "new", folder / "second")
    assert (new / "workflows/a.yaml").read_text() == "a"
    assert {path.name for path in new.iterdir()} == {"zhaoban.toml", "rules", "data", "state", "plugins", "workflows"}


def test_a_backup_that_fails_leaves_the_earlier_one(folder, file, monkeypatch):
    def run_out(output, *_):
        output.write(b"half")
        raise OSError(28, "No space left on device")

    earlier = file.read_bytes()
    monkeypatch.setattr(archive, "pack", run_out)
    with pytest.raises(StartError, match="No space"):
        back_up(folder, file)
    assert (file.read_bytes(), beside(file)) == (earlier, ["backup", "old"])


def test_what_a_killed_backup_has_left_goes_with_a_later_one(folder, file):
    for name in ("killed", "running"):
        file.with_name(f".zhaoban-backup-{name}").mkdir()
    os.utime(file.with_name(".zhaoban-backup-killed"), (1, 1))
    back_up(folder, file)
    assert beside(file) == [".zhaoban-backup-running", "backup", "old"]


def test_the_database_in_use_is_saved_although_the_variable_names_the_next(folder, file, tmp_path):
    os.environ[URL] = f"sqlite:///{tmp_path}/next.db"
    back_up(folder, file)
    restore(tmp_path / "new", file)
    assert_whole(tmp_path / "new")
    os.environ[URL] = f"sqlite:///{tmp_path}/wrong.db"
    with pytest.raises(StartError, match="数据库在别处"):
        back_up(tmp_path / "new", file)


def test_a_restored_workspace_knows_its_database_and_can_go_back_to_sqlite(folder, file, tmp_path):
    url = os.environ[URL] = f"sqlite:///{tmp_path}/next.db"
    restore(new := tmp_path / "new", file)
    with pytest.raises(StartError, match="先去掉环境变量"):
        restore(tmp_path / "lite", file, to_sqlite=True)
    del os.environ[URL]
    load_secrets(new)
    assert database_url(new) == url
    (new / "secrets.env").write_text(f"A='1'\n{URL}='{url}'\nB='2'\n")
    back_up(new, second := tmp_path / "second")
    del os.environ[URL]
    restore(tmp_path / "lite", second, to_sqlite=True)
    assert_whole(tmp_path / "lite")
    assert ((tmp_path / "lite/secrets.env").read_text(), URL in os.environ) == ("A='1'\nB='2'\n", False)
    check_database(tmp_path / "lite")


def test_data_that_no_backup_holds_is_named(tmp_path):
    sources = {"甲": "data/a.csv", "乙": "../b.csv", "丙": "/srv/c/*.csv", "丁": "https://example.com/d"}
    text = "".join(f'[datasets."{name}"]\nsource = "{source}"\n' for name, source in sources.items())
    (tmp_path / "zhaoban.toml").write_text(text, "utf-8")
    assert outside(tmp_path) == ["乙（../b.csv）", "丙（/srv/c/*.csv）"]


def test_nothing_is_overwritten(folder, file):
    with pytest.raises(StartError, match="不能覆盖"):
        back_up(folder, folder / "zhaoban.toml")
    with pytest.raises(StartError, match="不是空文件夹"):
        restore(folder, file)


def refusal(file):
    with pytest.raises(StartError) as refused:
        restore(file.with_name("new"), file)
    assert beside(file) == ["backup", "old"]
    return str(refused.value)


@pytest.mark.parametrize(
    ("spoil", "why"),
    [
        (lambda data: data[:40], "不完整"),
        (lambda data: data[: len(data) // 2], "不完整"),
        (lambda data: data[:-1], "不完整"),
        (lambda data: data[:-3000] + bytes([data[-3000] ^ 1]) + data[-2999:], "损坏"),
        (lambda data: b"PK\3\4" + data, "不是照办的"),
        (lambda data: b"", "不是照办的"),
    ],
)
def test_a_damaged_or_foreign_file_is_refused(file, spoil, why):
    file.write_bytes(spoil(file.read_bytes()))
    assert why in refusal(file)


@pytest.mark.parametrize(
    ("version", "name", "kind", "why"),
    [
        (1, "workspace/../../../escaped", tarfile.REGTYPE, "不安全"),
        (1, "{here}/escaped", tarfile.REGTYPE, "不安全"),
        (1, "workspace/link", tarfile.SYMTYPE, "不安全"),
        (1, "workspace/link", tarfile.LNKTYPE, "不安全"),
        (1, "workspace/other", tarfile.REGTYPE, "不完整"),
        (2, "workspace/zhaoban.toml", tarfile.REGTYPE, "更新版本"),
    ],
)
def test_a_crafted_archive_is_refused(file, version, name, kind, why):
    manifest = f'{{"format": {version}, "taken_at": 1}}'.encode()
    first, second = tarfile.TarInfo(archive.MANIFEST), tarfile.TarInfo(name.format(here=file.parent))
    first.size, second.type, second.linkname = len(manifest), kind, str(file.parent)
    with tarfile.open(file, "w:gz") as tar:
        tar.addfile(first, io.BytesIO(manifest))
        tar.addfile(second)
    assert why in refusal(file)


def test_a_newer_database_is_refused(folder, file):
    with connected(database_url(folder)) as sql:
        sql.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
        sql.commit()
    back_up(folder, file)
    assert "更新版本" in refusal(file)


def test_postgres_is_copied_as_of_one_moment_and_restored_to_either_database(postgres, tmp_path, monkeypatch):
    def write_meanwhile(source, target):
        with connected(original) as sql:
            sql.execute(sa.insert(journal), ENTRY)
            sql.commit()
        copy(source, target)

    original = os.environ[URL] = postgres.new_database()
    folder, copy = make(tmp_path / "old"), copying.copy
    monkeypatch.setattr(copying, "copy", write_meanwhile)
    back_up(folder, plain := tmp_path / "backup")
    assert "已经有表" in refusal(plain)
    del os.environ[URL]
    restore(tmp_path / "lite", plain)
    assert_whole(tmp_path / "lite")

    (tmp_path / "lite/secrets.env").write_text(f"{URL}={original}\n")
    back_up(tmp_path / "lite", plain)
    empty = os.environ[URL] = postgres.new_database()
    restore(tmp_path / "new", plain)
    assert_whole(tmp_path / "new")
    assert (tmp_path / "new/secrets.env").read_text().endswith(f"{URL}='{empty}'\n")
    del os.environ[URL]
    (tmp_path / "new/secrets.env").unlink()
    with pytest.raises(StartError, match="数据库在别处"):
        back_up(tmp_path / "new", plain)
