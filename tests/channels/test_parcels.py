import hashlib
import io
import random
import zipfile

import pytest

from bot.channels import parcels
from bot.channels.base import Undelivered
from skills.values import File

LIMIT = 50_000


@pytest.fixture
def sent(tmp_path):
    def send(name, content, **options):
        file = File(sha256=hashlib.sha256(content).hexdigest(), name=name, size=len(content))
        path = tmp_path / file.sha256
        path.write_bytes(content)
        stored = [File.model_validate_json(part.model_dump_json()) for part in parcels.plan(file, LIMIT)]
        return [packed for part in stored if (packed := parcels.pack(part, path, LIMIT, **options))]

    return send


def unzipped(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        (name,) = archive.namelist()
        return name, archive.read(name)


def test_a_file_that_fits_goes_as_it_is(sent):
    assert sent("表.xlsx", bytes(LIMIT)) == [parcels.Parcel("表.xlsx", bytes(LIMIT))]


def test_a_file_that_fits_once_zipped_goes_as_one_zip(sent):
    content = b"a,b\n" * LIMIT * 5
    (parcel,) = sent("明细.csv", content)
    assert (parcel.name, unzipped(parcel.content)) == ("明细.csv.zip", ("明细.csv", content))


@pytest.mark.parametrize("only_zip", [False, True])
@pytest.mark.parametrize("size", [LIMIT + 1, 95_800, 95_904, 10 * LIMIT])
@pytest.mark.parametrize("name", ["大.xlsx", "😀" * 185 + ".xlsx"], ids=["short", "long"])
def test_volumes_fit_and_join_up(sent, name, size, only_zip):
    content = random.Random(size).randbytes(size)
    note, *volumes = sent(name, content, only_zip=only_zip)
    assert f"{len(volumes)} 卷" in note
    assert all(len(volume.content) <= LIMIT for volume in volumes)
    opened = [unzipped(volume.content) if only_zip else (volume.name, volume.content) for volume in volumes]
    assert [name for name, _ in opened] == [f"{name}.zip.{number + 1:03}" for number in range(len(volumes))]
    assert unzipped(b"".join(content for _, content in opened)) == (name, content)


def test_volumes_are_the_same_when_they_are_made_again(sent):
    content = random.Random(1).randbytes(2 * LIMIT)
    before = sent("大.xlsx", content)
    parcels._archive.cache_clear()
    assert sent("大.xlsx", content) == before


def test_too_many_volumes_are_refused_for_good(sent):
    with pytest.raises(Undelivered, match="太大") as refused:
        sent("大.xlsx", random.Random(1).randbytes(13 * LIMIT))
    assert refused.value.retry_after is None


def test_a_ticket_is_not_split_again_and_names_its_file():
    file = File(sha256="0" * 64, name="大.xlsx", size=3 * LIMIT)
    for number, ticket in enumerate(parcels.plan(file, LIMIT)):
        assert parcels.plan(ticket, LIMIT) == [ticket]
        assert parcels.read_ticket(ticket) == (file, number)
