"""Times the look-up and validation of one call to a skill that does nothing, beside two peers.

    python -m benchmarks.skill_call [--skills 200] [--calls 20000]

A call is checked twice: by the coordinator against the skill's schema, and on the node, where its JSON becomes the
function's types. Both are counted. The figure is CPU time, the best of five rounds.
"""

import argparse
import asyncio
import time
from typing import Literal

from mcp.server.mcpserver import MCPServer
from pydantic import validate_call

from engine.catalog import Catalog
from zhaoban import skill

PARAMS = {"customer": "甲公司", "labels": ["重点", "华东"], "weight": 3, "source": "chat"}
ROUNDS = 5


def tag(customer: str, labels: list[str], weight: int = 1, source: Literal["chat", "api"] = "api") -> str:
    return customer


def tag_skill(ctx, customer: str, labels: list[str], weight: int = 1, source: Literal["chat", "api"] = "api") -> str:
    return customer


def zhaoban_call(names):
    skills = {name: skill(name)(tag_skill) for name in names}
    catalog = Catalog(each.spec for each in skills.values())

    async def call(name):
        catalog.check_params(catalog.get(name), PARAMS, ())
        found = skills[name]
        return found.function(None, **found.arguments(PARAMS))

    return call


def pydantic_call(names):
    functions = {name: validate_call(tag) for name in names}

    async def call(name):
        return functions[name](**PARAMS)

    return call


def mcp_call(names):
    server = MCPServer("benchmark")

    # A plain function would be sent to a thread.
    async def tool(customer: str, labels: list[str], weight: int = 1, source: Literal["chat", "api"] = "api") -> str:
        return customer

    for name in names:
        server.add_tool(tool, name=name)
    return lambda name: server.call_tool(name, PARAMS)


async def milliseconds(call, names, calls):
    rounds = []
    for _ in range(ROUNDS):
        began = time.process_time()
        for number in range(calls):
            await call(names[number % len(names)])
        rounds.append((time.process_time() - began) / calls * 1000)
    return min(rounds)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--skills", type=int, default=200)
    parser.add_argument("--calls", type=int, default=20_000)
    options = parser.parse_args()
    names = [f"crm.tag{number}" for number in range(options.skills)]
    print("| | ms a call |\n|---|---|")
    systems = {"Zhaoban, both checks": zhaoban_call, "pydantic validate_call": pydantic_call, "MCP SDK": mcp_call}
    for label, make in systems.items():
        print(f"| {label} | {asyncio.run(milliseconds(make(names), names, options.calls)):.4f} |")


if __name__ == "__main__":
    main()
