import asyncio

from structlog.testing import capture_logs

from engine import loops


async def test_a_folder_that_cannot_be_watched_is_followed_once_it_can(tmp_path, monkeypatch):
    monkeypatch.setattr(loops, "REWATCH_SECONDS", 0.01)
    folder, reloads = tmp_path / "rules", asyncio.Queue()
    folder.touch()
    with capture_logs() as logged:
        following = asyncio.create_task(loops.follow(folder, lambda: reloads.put(None)))
        await asyncio.sleep(0)
    assert [each["event"] for each in logged] == ["loop_failed"]
    folder.unlink()
    async with asyncio.timeout(30):
        await reloads.get()
        (folder / "new.yaml").touch()
        await reloads.get()
    following.cancel()
    await asyncio.wait([following])
