# SPDX-License-Identifier: BSD-3-Clause
"""The clock, and a fabric in which each packet goes from its sender's port, through the middle, to its receiver's."""
import heapq
import itertools
from dataclasses import dataclass
from enum import Enum
from typing import Callable, NamedTuple

from model import Packet, Recovery, Role

Effect = Enum("Effect", "DROP TRIM MARK")
Leg = Enum("Leg", "FROM_SENDER TO_RECEIVER")
MIDDLE = None  # the place of a capture point that is at no host


class Sighting(NamedTuple):
    """A packet as it passed one place."""
    time: int
    packet: Packet
    marked: bool = False
    trimmed: bool = False


@dataclass
class Rule:
    """What one leg does to some packets. `selects` may go by hosts, UDP port, size, PSN or time."""
    effect: Effect
    leg: Leg
    selects: Callable[[Sighting], bool]
    chance: float = 1


class Fabric:
    def __init__(self, dice):
        self.dice = dice
        self.now = 0
        self.rules = []
        self.spray = 0  # how much the paths of a sprayed flow differ, on each leg
        self.damaged = 0  # packets dropped or trimmed
        self.taps = {}  # place: its sightings
        self.requesters, self.responders = {}, {}  # by flow
        self.events = []
        self.serial = itertools.count()

    def at(self, time, action, *arguments):
        heapq.heappush(self.events, (time, next(self.serial), action, arguments))

    def run(self):
        while self.events:
            self.now, _, action, arguments = heapq.heappop(self.events)
            action(*arguments)
        for sightings in self.taps.values():
            sightings.sort(key=lambda sighting: sighting.time)

    def pause(self, host, duration):
        """The switch sends the host a PFC frame."""
        self.show(host, Sighting(self.now, Packet(Role.PAUSE, None, pause=duration)))
        host.port_free_at = max(host.port_free_at, self.now + duration)

    def send(self, packet):
        """Carries a packet as far as it gets, and returns when it left its port."""
        sender, receiver = packet.source.host, packet.destination.host
        departure = max(self.now, sender.port_free_at)
        sender.port_free_at = departure + 1
        sighting = Sighting(departure, packet)
        self.show(sender, sighting)
        for leg, delay, place in (Leg.FROM_SENDER, sender.reach, MIDDLE), (Leg.TO_RECEIVER, receiver.reach, receiver):
            sighting = self.cross(leg, delay, sighting)
            if not sighting:
                return departure
            self.show(place, sighting)
        ends = self.responders if packet.role is Role.REQUEST else self.requesters
        self.at(sighting.time + receiver.latency, ends[packet.flow].receive, sighting)
        return departure

    def cross(self, leg, delay, sighting):
        time, packet, marked, trimmed = sighting
        for rule in self.rules:
            if rule.leg is leg and rule.selects(sighting) and self.dice.random() < rule.chance:
                self.damaged += rule.effect is not Effect.MARK
                if rule.effect is Effect.DROP:
                    return None
                marked |= rule.effect is Effect.MARK
                trimmed |= rule.effect is Effect.TRIM
        if packet.flow.recovery is Recovery.SPRAYING and packet.role is Role.REQUEST:
            delay += self.dice.randint(0, self.spray)
        return Sighting(time + delay, packet, marked, trimmed)

    def show(self, place, sighting):
        if place in self.taps:
            self.taps[place].append(sighting)
