"""A workspace does not start on a database that lacks its records."""

import pytest

from tests.harness import Site, zhaoban
from zhaoban.environment import database_file, external_mark

URL = "ZHAOBAN_DATABASE_URL"


@pytest.mark.parametrize(("is_external", "why"), [(True, "数据库在别处"), (False, "空的数据库")])
def test_a_start_is_refused_where_the_records_would_be_left_behind(tmp_path, is_external, why):
    site, named = Site(tmp_path), {URL: f"sqlite:///{tmp_path}/other.db"}
    site.write("zhaoban.toml", "")
    site.env |= named if is_external else {}
    try:
        site.start("serve")
    finally:
        site.close()
    for command in (("serve", "--port", site.port), ("doctor",)):
        done = zhaoban(*command, "--workspace", site.folder, **({} if is_external else named))
        assert (done.returncode, why in done.stdout + done.stderr) == (1, True)
    assert (external_mark(site.folder).exists(), database_file(site.folder).exists()) == (is_external, not is_external)
