"""Who may see a schedule, and who may change it."""

from bot.people import People
from engine.gate import Gate
from engine.plan import Origin, Refused
from scheduler.schedules.calls import limits_of
from scheduler.schedules.schedule import Job, Schedule
from skills.addresses import account_of, is_direct

HIDDEN = "（内容不在这里显示）"


class Rights:
    def __init__(self, gate: Gate, people: People) -> None:
        self._gate = gate
        self._people = people
        self._access = gate.access

    def out_of_reach(self, names: list[str]) -> list[str]:
        """Those of them who have no chat account, and so cannot be reminded."""
        workspace = self._people.workspace
        contacts = workspace.contacts
        return [name for name in workspace.receivers(names) if name in contacts and not contacts[name].accounts]

    def owns(self, origin: Origin, schedule: Schedule) -> bool:
        owner = schedule.job.owner
        return origin.person == owner.person or (owner.account is not None and owner.account == origin.account)

    def may_change(self, origin: Origin, schedule: Schedule) -> bool:
        return self.owns(origin, schedule) or self._access.is_admin(origin.person)

    def check(self, origin: Origin, schedule: Schedule) -> None:
        if not self.may_change(origin, schedule):
            owner = schedule.job.owner.person
            raise Refused(f"{schedule.name} 只有{f'{owner}和' if owner else ''}管理员可以动。", "forbidden")

    def is_of(self, chat: str, schedule: Schedule) -> bool:
        """It was made in this group, or posts to it."""
        group, job = self._people.workspace.group_of(chat), schedule.job
        groups = (step.params.get("to") for step in job.steps if step.skill == "chat.post")
        return job.owner.chat == chat or any(isinstance(names, list) and group in names for names in groups)

    def description(self, origin: Origin, schedule: Schedule, *, has_token: bool = False) -> str:
        """As it may be shown to this person, in this chat. A session begun with the admin token does not have it."""
        chat, job = origin.chat, schedule.job
        limits = limits_of(self._gate, job.steps)
        if chat and not is_direct(chat):
            is_open = self.is_of(chat, schedule) and self._access.may_show(chat, limits)
        else:
            is_open = has_token or self._access.may_receive(origin.person, limits)
        return job.description if is_open else HIDDEN

    def heir(self, origin: Origin, said: str) -> str:
        """Oneself, or for an admin anyone: it will run with the new owner's rights."""
        contacts = self._people.workspace.contacts
        names = [said] if said in contacts else [name for name, each in contacts.items() if said in each.aliases]
        if len(names) != 1:
            raise Refused(f"叫{said}的不止一位，请说全名。" if names else f"联系人里没有{said}。", "unknown_name")
        if names[0] != origin.person and not self._access.is_admin(origin.person):
            raise Refused(f"只有管理员可以把它交给别人。请找管理员，或者请{names[0]}自己设一个。", "forbidden")
        return names[0]

    def handed(self, job: Job, origin: Origin, name: str) -> Job:
        people, old = self._people, job.owner
        name = self.heir(origin, name)
        own = next(iter(people.direct_chats([name], old.chat or origin.chat)), None)
        if own is None:
            raise Refused(f"{name}没有聊天账号，有事找不到人，请换一位。", "unknown_name")
        stays = old.chat is None or people.workspace.group_of(old.chat)
        # Whoever wrote its steps must not get at more data by giving it to someone with more rights.
        giver = old.author or (origin.person if old.person == origin.person else None)
        author = None if name == origin.person else giver
        owner = Origin(person=name, author=author, account=account_of(own), chat=old.chat if stays else own)
        return job.model_copy(update={"owner": owner})
