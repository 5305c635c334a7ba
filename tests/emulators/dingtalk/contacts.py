"""The contacts API: a tree of departments, and each one's own members in pages."""

from tests.emulators.dingtalk.state import Answer, oapi_error

ROOT = 1


class Contacts:
    def __init__(self, state):
        self.state = state
        self.ids = {(): ROOT}
        self.members = []

    def add(self, staff_id, name, email, departments):
        paths = [tuple(department.split("/")) for department in departments] or [()]
        for path in paths:
            for depth in range(len(path)):
                self.ids.setdefault(path[: depth + 1], 100 + len(self.ids))
        member = {"userid": staff_id, "name": name, "dept_id_list": [self.ids[path] for path in paths]}
        self.members.append(member | ({"email": email} if email else {}))

    async def departments(self, request):
        parent = (await self._authorised(request, "qyapi_get_department_list"))["dept_id"]
        children = [
            {"dept_id": number, "name": path[-1], "parent_id": parent}
            for path, number in self.ids.items()
            if path and self.ids[path[:-1]] == parent
        ]
        return {"errcode": 0, "errmsg": "ok", "result": children}

    async def users(self, request):
        body = await self._authorised(request, "qyapi_get_department_member")
        start, size = body.get("cursor"), body.get("size")
        self.state.require(isinstance(start, int) and size in range(1, 101), 40035, "cursor and size")
        hidden = () if "fieldEmail" in self.state.switches.scopes else ("email",)
        members = [member for member in self.members if body["dept_id"] in member["dept_id_list"]]
        page = [{key: member[key] for key in member if key not in hidden} for member in members[start : start + size]]
        more = {"has_more": True, "next_cursor": start + size} if start + size < len(members) else {"has_more": False}
        return {"errcode": 0, "errmsg": "ok", "result": {"list": page, **more}}

    async def _authorised(self, request, scope):
        state = self.state
        body = await state.body_of(request, 400002)
        if not state.is_live(request.query.get("access_token")):
            raise oapi_error(40014, "不合法的access_token")
        if scope not in state.switches.scopes:
            raise Answer(
                200, {"errcode": 88, "sub_code": "60011", "sub_msg": "应用尚未开通所需的权限", "errmsg": "error"}
            )
        if not state.switches.sees_everyone:
            raise oapi_error(50004, "部门不在权限范围内")
        state.require(body.get("dept_id") in self.ids.values(), 60003, "dept_id")
        return body
