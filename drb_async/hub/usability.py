"""Tells a model that gives no usable reply from requests that are unlucky."""

from drb_async.errors import Cause, Unfinished

Lane = tuple[str, str]  # `Attempt.lane`

# Requests in a row with nothing usable: from a model that never gave a usable reply, and from one that did.
AT_FIRST, LATER = 8, 32


class Usability:
    def __init__(self) -> None:
        self.proven: set[Lane] = set()
        self._wasted: dict[Lane, dict[str, str]] = {}  # since the last usable reply: what went wrong, by key

    def usable(self, lane: Lane) -> None:
        self.proven.add(lane)
        self._wasted.pop(lane, None)

    def wasted(self, lane: Lane, key: str, detail: str) -> None:
        self._wasted.setdefault(lane, {})[key] = detail

    def objection(self, lane: Lane) -> Unfinished | None:
        """Why nothing more should be bought in this lane."""
        wasted, proven = self._wasted.get(lane, {}), lane in self.proven
        if len(wasted) < (LATER if proven else AT_FIRST):
            return None
        which, example = "last" if proven else "first", next(iter(wasted.values()))
        detail = (
            f"{lane[0]} gave no usable reply to its {which} {len(wasted)} requests. One of them: {example}"
        )
        if proven:
            return Unfinished(Cause.OUTAGE, detail)
        return Unfinished(Cause.UNUSABLE, f"{detail}\nChoose another judge or effort, or mend its server.")

    def pardon(self) -> None:
        self._wasted = {lane: wasted for lane, wasted in self._wasted.items() if lane not in self.proven}
