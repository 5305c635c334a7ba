"""A small news site with made-up articles. One page is slow, and one has a new layout."""

import time
from contextlib import suppress
from datetime import date, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

# Days ago, title, reads, text.
ARTICLES = [
    (2, "生豆价格回落", "3,400", "云南咖啡生豆的收购价本月回落一成。烘焙厂开始补库存。"),
    (5, "蓝鹿再开百店", "1.2万", "蓝鹿咖啡宣布在华东新开一百家门店。新店以外带为主。"),
    (9, "周末露营指南", "5万", "秋冬露营要带厚睡袋。营地最好提前一周预订。"),
    (14, "冷萃销量翻倍", "980", "瓶装冷萃咖啡在便利店的销量翻了一倍。买的人多是上班族。"),
    (21, "县城里的新生意", "8600", "县城的咖啡馆一年多了三成。下午是最忙的时候。"),
    (45, "上季度回顾", "9万", "上季度咖啡门店的增速放缓。"),
]
SLOW, REDESIGNED, PER_PAGE = 3, 4, 2


def listing(page: int) -> str:
    rows = "".join(
        f'<li class="post"><a href="/post/{number}">{title}</a> <span>{date.today() - timedelta(days)}</span>'
        f'<span class="reads">阅读 {reads}</span></li>'
        for number, (days, title, reads, _) in enumerate(ARTICLES)
        if number // PER_PAGE == page - 1
    )
    more = f'<a href="/list?page={page + 1}">下一页</a>' if page * PER_PAGE < len(ARTICLES) else ""
    return f"<title>行业资讯</title><ul>{rows}</ul>{more}"


def article(number: int) -> str:
    _, title, _, text = ARTICLES[number]
    if number == SLOW:
        time.sleep(1.5)
    style = "story-body" if number == REDESIGNED else "content"
    return f'<title>{title}</title><h1>{title}</h1><div class="{style}"><p>{text}</p></div>'


class Pages(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        pages = {f"/post/{number}": (article, number) for number in range(len(ARTICLES))}
        pages |= {f"/list?page={number}": (listing, number) for number in (1, 2, 3)}
        if self.path not in pages:
            self.send_error(404)
            return
        render, number = pages[self.path]
        body = f'<html><meta charset="gbk">{render(number)}</html>'.encode("gbk")
        with suppress(ConnectionError):
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(body)


if __name__ == "__main__":
    ThreadingHTTPServer(("127.0.0.1", 8766), Pages).serve_forever()
