import subprocess
import sys

import pytest
from pydantic import ValidationError

from skills.builtin.browser.gateway import may_connect
from skills.builtin.browser.naming import PRESSED, Control, matching, only_reads
from skills.builtin.browser.settings import SiteSettings


@pytest.mark.parametrize(
    ("url", "address", "allowed"),
    [
        ("http://erp.test:8080/a", "10.0.0.5", True),
        ("http://erp.test:6379", "10.0.0.5", False),
        ("http://10.0.0.5:8080", "10.0.0.5", False),
        ("https://img.cdn.test", "93.184.216.34", True),
        ("https://img.cdn.test", "10.0.0.6", False),
        ("https://notcdn.test", "93.184.216.34", False),
    ],
)
def test_only_named_hosts_are_reached_and_a_wildcard_opens_no_private_address(url, address, allowed):
    assert may_connect(url, [address], ["http://erp.test:8080/home", "*.cdn.test"]) is allowed


@pytest.mark.parametrize(
    ("text", "reads"),
    [
        ("导出 Excel", True),
        ("下载报表", True),
        ("下一页 »", True),
        ("删除", False),
        ("导出并删除", False),
        ("确定", False),
    ],
)
def test_which_buttons_only_read(text, reads):
    assert only_reads(Control("button", [text])) is reads


def test_a_name_matches_whole_and_links_to_one_address_are_one():
    controls = [Control("button", ["批量删除"]), *[Control("link", ["下一页"], href="http://a.test/2")] * 2]
    assert (matching("删除", controls, PRESSED), matching("下一页", controls, PRESSED)) == ([], [1])


def test_a_password_cannot_be_written_into_the_settings():
    with pytest.raises(ValidationError, match="环境变量") as caught:
        SiteSettings(url="http://erp.test", password="hunter2")
    assert "hunter2" not in str(caught.value)


def test_offering_the_skills_does_not_import_playwright():
    code = "import sys, skills.builtin.browser.skills as s; print(len(s.offered()), 'playwright' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["6", "False"]
