"""Which workers are in the run. Each that the scheduler lists is dialled, checked and then served."""

import asyncio
import logging
from dataclasses import dataclass, field
from functools import partial

import anyio
import msgspec

from drb_async.cluster.dialling import Dialler
from drb_async.cluster.line import Cut, Line, Services
from drb_async.errors import Unfinished, UsageError
from drb_async.hub.hub import Hub
from drb_async.hub.leases import holder
from drb_async.settings import Settings
from drb_async.sweep.methods import Methods

log = logging.getLogger(__name__)
POLL_SECONDS = 2.0
EAGER_POLL_SECONDS = 0.1  # while workers are expected


@dataclass(eq=False)
class Member:
    address: str
    line: Line
    tasks: dict[int, bool] = field(default_factory=dict)  # by rank: whether it is suspected of killing


class Roster:
    def __init__(self, hub: Hub, settings: Settings, methods: Methods, *, check: bool = False) -> None:
        """`check` has each worker ask the judges' services about its keys and the models."""
        self._hub = hub
        self._greeting = (msgspec.to_builtins(settings, enc_hook=str), methods, check)
        self.services = hub.services()
        self.members: list[Member] = []
        self.expected = 0  # workers that we have started ourselves
        self.preparing: set[str] = set()  # they answer, and may be downloading a model
        self.has_had_members = False
        self.trouble = ""  # why the last dial failed
        self._listed: list[str] = []
        self._dialled: set[str] = set()
        self._unanswered: set[str] = set()
        self._refused: dict[str, str] = {}
        self._told: set[str] = set()
        self._fallbacks: list[str] | None = None
        self._changed = asyncio.Event()

    def size(self) -> int:
        """The workers to share tasks among, with those that are on their way."""
        return max(self.expected, len(self._dialled - self._unanswered), 1)

    def expect_fewer(self) -> None:
        self.expected -= 1

    def refusal(self) -> str | None:
        """Why the cluster is of no use, if no worker in it is."""
        if self.has_had_members or not self._listed or not self._refused.keys() >= set(self._listed):
            return None
        return _unfit(*next(iter(self._refused.items())))

    async def change(self) -> None:
        """Waits until a task may have somewhere new to go, or for the next look at the scheduler."""
        await self._changed.wait()

    def announce(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()

    async def keep(self, dialler: Dialler) -> None:
        """Runs until it is cancelled, which cuts every line."""
        async with anyio.create_task_group() as group:
            while True:
                try:
                    self._listed = await dialler.workers()
                except OSError:
                    self.trouble = "The scheduler has stopped answering."
                # One that has been put right may come back at the same address.
                self._refused = {a: reason for a, reason in self._refused.items() if a in self._listed}
                for address in set(self._listed) - self._dialled - self._refused.keys():
                    self._dialled.add(address)
                    group.start_soon(self._dial, dialler, address)
                self.announce()
                await anyio.sleep(EAGER_POLL_SECONDS if len(self._listed) < self.expected else POLL_SECONDS)

    async def _dial(self, dialler: Dialler, address: str) -> None:
        holder.set(address)
        services: Services = self.services | {"log": partial(_log, address)}
        try:
            async with dialler.line_to(address) as line, anyio.create_task_group() as group:
                group.start_soon(self._admit, Member(address, line))
                await line.serve(services, partial(self._leave, address))
        except* UsageError as errors:
            self._refuse(address, str(errors.exceptions[0]))
        except* OSError:
            self.trouble = f"The worker {address} does not answer; this machine must be able to reach it."
            if address not in self._unanswered:
                log.info("%s", self.trouble)
            self._unanswered.add(address)
        finally:
            self._dialled.remove(address)
            self.announce()

    async def _admit(self, member: Member) -> None:
        self.preparing.add(member.address)
        try:
            fallbacks = await member.line.call("join", *self._greeting)
        except Cut:
            return
        except Unfinished as fault:
            raise UsageError(f"It failed to start ({fault.detail}).\nrun.log has the traceback.") from None
        finally:
            self.preparing.remove(member.address)
        self._require_same_fetchers(fallbacks)
        if not member.line.is_cut:
            log.info("The worker %s has joined.", member.address)
            self.members.append(member)
            self.has_had_members = True
            self._unanswered.discard(member.address)
            self._tell_of_refusals()
            self.announce()

    def _require_same_fetchers(self, fallbacks: list[str]) -> None:
        """Or whether a page counts as blocked would depend on which worker drew it."""
        if self._fallbacks is None:
            self._fallbacks = fallbacks
        if fallbacks != self._fallbacks:
            its, theirs = (" and ".join(names) or "nothing" for names in (fallbacks, self._fallbacks))
            raise UsageError(
                f"For a blocked page it has {its} to fall back on, and the others have {theirs}.\n"
                "Set all workers up alike, or name one --fetcher."
            )

    def _leave(self, address: str) -> None:
        self._hub.leases.lapse(address)
        self.members = [member for member in self.members if member.address != address]

    def _refuse(self, address: str, reason: str) -> None:
        self._refused[address] = reason
        if self.has_had_members:
            self._tell_of_refusals()

    def _tell_of_refusals(self) -> None:
        for address, reason in self._refused.items():
            if reason not in self._told:
                self._told.add(reason)
                log.warning("%s\nThe run goes on without such workers.", _unfit(address, reason))


def _unfit(address: str, reason: str) -> str:
    return f"The worker {address} cannot take part. {reason}"


async def _log(address: str, level: int, message: str) -> None:
    log.log(level, "%s (worker %s)", message, address)
