"""A task's checklist: weighted criteria that a report meets or does not. The `rubric` metric scores it."""

from msgspec import Struct


class Item(Struct, frozen=True, omit_defaults=True):
    criterion: str
    weight: float = 1.0  # below 0 for a fault, which a report "meets" by having it
    group: str = ""


class Blocked(Struct, frozen=True):
    """The work that a task was written from, which agents must not use."""

    title: str = ""
    authors: tuple[str, ...] = ()
    urls: tuple[str, ...] = ()


class Checklist(Struct, frozen=True, omit_defaults=True):
    items: tuple[Item, ...]
    question: str = ""  # what the judge is shown, where that is not the agents' prompt
    blocked: Blocked | None = None

    @property
    def groups(self) -> list[str]:
        return list(dict.fromkeys(item.group for item in self.items if item.group and item.weight))
