"""Working the chat page."""

from playwright.sync_api import expect


def link(site):
    return f"{site.url}/#token={site.token}"


def press(scope, name):
    scope.get_by_role("button", name=name).click()


def pick(page, name):
    press(page.get_by_role("navigation"), name)


def box(page):
    return page.get_by_label("消息内容")


def say(page, text):
    box(page).fill(text)
    box(page).press("Enter")
    expect(box(page)).to_have_value("")


def from_bot(page, text):
    message = page.locator(".from-bot", has_text=text).filter(has_not_text="收到，").last
    message.wait_for()
    return message
