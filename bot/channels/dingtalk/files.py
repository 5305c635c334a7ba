"""A file in a form that DingTalk takes, uploaded and posted."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from bot.channels import parcels
from bot.channels.dingtalk.refusals import FILE_TOO_LARGE, Refused
from bot.channels.dingtalk.rest import Rest
from bot.channels.parcels import Parcel
from skills.values import File

# DingTalk's pages disagree on the limit. A file between the two is tried whole, and goes in volumes if refused.
SURE_BYTES = 10_000_000
LIKELY_BYTES = 20 * 1024 * 1024

_IMAGES = ("png", "jpg", "gif", "bmp")
# Those that both the upload and the file message list.
_DOCUMENTS = ("xlsx", "pdf", "zip", "rar", "doc", "docx")


@dataclass(frozen=True)
class Upload:
    name: str
    media_id: str

    def message(self, mark: str) -> tuple[str, dict[str, str]]:
        if _extension(self.name) in _IMAGES:
            return "sampleImageMsg", {"photoURL": self.media_id}
        return "sampleFile", {"mediaId": self.media_id, "fileName": mark + self.name, "fileType": _extension(self.name)}


def plan(file: File) -> list[File]:
    return parcels.plan(file, SURE_BYTES)


class Uploader:
    def __init__(self, rest: Rest, path_of: Callable[[File], Path]) -> None:
        self._rest = rest
        self._path_of = path_of
        self._taken_whole: dict[File, bool] = {}

    async def prepare(self, file: File, *, named: bool) -> Upload | str | None:
        """What to post for one of `plan`'s files: an upload, a line of text, or nothing.

        An image shows no name, so it is zipped when it must be `named`.
        """
        if not parcels.is_ticket(file):
            return await self._whole(file, named)
        whole, number = parcels.read_ticket(file)
        if whole.size <= LIKELY_BYTES:
            # After a restart, a later ticket has to ask DingTalk again what became of the first.
            upload = await self._try_whole(whole, named) if number == 0 or whole not in self._taken_whole else None
            if self._taken_whole[whole]:
                return None if number else upload
        packed = await asyncio.to_thread(parcels.pack, file, self._path_of(file), SURE_BYTES, only_zip=True)
        return await self._upload(packed) if isinstance(packed, Parcel) else packed

    async def _try_whole(self, file: File, named: bool) -> Upload | None:
        try:
            upload = await self._whole(file, named)
        except Refused as refused:
            if refused.code != FILE_TOO_LARGE:
                raise
            upload = None
        self._taken_whole[file] = upload is not None
        return upload

    async def _whole(self, file: File, named: bool) -> Upload:
        path, extension = self._path_of(file), _extension(file.name)
        if file.size and (extension in _DOCUMENTS or (extension in _IMAGES and not named)):
            try:
                return await self._upload(await asyncio.to_thread(parcels.read, file, path))
            except Refused as refused:
                # The pages also disagree on whether an image may have 1 MB or 20 MB.
                if extension not in _IMAGES or refused.code != FILE_TOO_LARGE:
                    raise
        return await self._upload(await asyncio.to_thread(parcels.zipped, file, path))

    async def _upload(self, parcel: Parcel) -> Upload:
        kind = "image" if _extension(parcel.name) in _IMAGES else "file"
        return Upload(parcel.name, await self._rest.upload(kind, parcel.name, parcel.content))


def _extension(name: str) -> str:
    return PurePosixPath(name).suffix.removeprefix(".").lower()
