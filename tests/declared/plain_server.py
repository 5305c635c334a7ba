"""An MCP server on standard input, without the SDK, so that it starts at once."""

import json
import os
import sys

TOOLS = {"pid": os.getpid, "environment": lambda: dict(os.environ), "hang": None}

for line in sys.stdin:
    request = json.loads(line)
    match request:
        case {"method": "initialize", "params": {"protocolVersion": version}}:
            about = {"name": "plain", "version": "1"}
            answer = {"result": {"protocolVersion": version, "capabilities": {"tools": {}}, "serverInfo": about}}
        case {"method": "tools/list"}:
            answer = {"result": {"tools": [{"name": name, "inputSchema": {"type": "object"}} for name in TOOLS]}}
        case {"method": "tools/call", "params": {"name": "hang"}}:
            continue
        case {"method": "tools/call", "params": {"name": name}}:
            answer = {"result": {"content": [{"type": "text", "text": json.dumps(TOOLS[name]())}]}}
        case {"id": _}:
            answer = {"error": {"code": -32601, "message": "Method not found"}}
        case _:
            continue
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"]} | answer), flush=True)
