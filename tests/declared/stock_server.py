"""An MCP server on the official SDK: over standard input, or over HTTP if a port is given."""

import sys
from typing import Literal

import anyio
from mcp.server.mcpserver import Image, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp_types import ToolAnnotations
from pydantic import BaseModel, Field

server = MCPServer("stock", log_level="ERROR")


class Line(BaseModel):
    item: str
    count: int = Field(gt=0)


@server.tool(name="getStock", annotations=ToolAnnotations(read_only_hint=True))
def get_stock(item: str, depot: Literal["东仓", "西仓"] = "东仓", floor: int | None = None) -> str:
    """How much is left."""
    return f"{depot}还有 12 件{item}"


@server.tool()
def order(lines: list[Line]) -> dict[str, int]:
    if lines[0].item == "停产":
        raise ToolError("已经停产")
    return {"total": sum(line.count for line in lines)}


@server.tool()
def picture() -> Image:
    return Image(data=b"picture", format="png")


@server.tool()
async def hang() -> None:
    await anyio.sleep_forever()


if __name__ == "__main__":
    server.run("streamable-http", port=int(sys.argv[1])) if sys.argv[1:] else server.run()
