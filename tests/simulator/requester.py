# SPDX-License-Identifier: BSD-3-Clause
"""The requester of a flow: it sends messages, and sends again what was not acknowledged."""
import itertools
from enum import Enum

from model import (ACK, ACKNOWLEDGE, FETCHES, READ, READ_REQUEST, RNR, RNR_NAK, RNR_TIMER, SECOND, SEQ_NAK,
                   SEQUENCE_NAK, TIMEOUT, UNNAMED, US, Packet, Recovery, Role, segments)

# REFETCHING: it went back for a missing response, and ignores the later ones that are still on their way.
State = Enum("State", "SENDING REFETCHING RNR_WAIT ERROR")
MAX_RD_ATOMIC = 16
LONGEST_TIMEOUT = 4 * SECOND
SLOWED_BY_CNP = 50 * US


def requests_of(flow):
    """Gives each message its PSNs, and yields the request packets."""
    psn = flow.first_psn
    for message in flow.messages:
        fetch = FETCHES.get(message.operation)
        parts = segments("read_response" if fetch else message.operation, message.length, flow.mtu)
        message.psns = range(psn, psn + len(parts))
        if fetch:
            yield Packet(Role.REQUEST, flow, fetch, psn, 0, message, len(parts))
        else:
            for part_psn, (opcode, payload) in zip(message.psns, parts):
                yield Packet(Role.REQUEST, flow, opcode, part_psn, payload, message)
        psn = message.psns.stop


class Requester:
    def __init__(self, fabric, flow):
        self.fabric, self.flow = fabric, flow
        self.reliable = flow.transport == "RC"
        self.state = State.SENDING
        self.requests = list(requests_of(flow))
        self.fetches_before = [0, *itertools.accumulate(request.is_fetch for request in self.requests)]
        self.oldest = self.cursor = self.unsent = 0  # indexes of requests: not completed, next to send, never sent
        self.awaited_psn = flow.first_psn
        self.timeouts_in_a_row = 0
        self.deadline = self.alarm = None
        self.slow_until = 0
        self.pacing = False
        for time in sorted({message.posted_at for message in flow.messages}):
            fabric.at(time, self.wake)

    def may_send(self, index):
        if index == len(self.requests) or self.requests[index].message.posted_at > self.fabric.now:
            return False
        return not self.reliable or (
            self.requests[index].psn - self.awaited_psn < self.flow.window
            and self.fetches_before[index + 1] - self.fetches_before[self.oldest] <= MAX_RD_ATOMIC)

    def wake(self):
        if not self.pacing:
            self.send_next()

    def send_next(self):
        self.cursor = max(self.cursor, self.oldest)
        self.pacing = self.state in (State.SENDING, State.REFETCHING) and self.may_send(self.cursor)
        if self.pacing:
            departure = self.transmit(self.cursor, self.wants_ack(self.cursor))
            self.cursor += 1
            self.fabric.at(departure + self.flow.gap * (2 if departure < self.slow_until else 1), self.send_next)

    def wants_ack(self, index):
        every = self.flow.ack_every
        due = (index + 1) % every == 0 if every else self.requests[index].ends_message
        return self.reliable and (due or not self.may_send(index + 1))

    def transmit(self, index, ack_request):
        flow, request = self.flow, self.requests[index]
        again = index < self.unsent
        self.unsent = max(self.unsent, index + 1)
        flow.requests_sent += 1
        flow.retransmissions += again
        psn = max(request.psn, self.awaited_psn)  # a READ is asked again from its first missing response
        departure = self.fabric.send(Packet(Role.REQUEST, flow, request.opcode, psn, request.payload, request.message,
                                            request.psn + request.span - psn, ack_request,
                                            flow.rounds[-1] if again else None))
        if self.reliable:
            self.restart_timer(departure)
        return departure

    def receive(self, sighting):
        packet = sighting.packet
        if packet.role is Role.CNP:
            self.slow_until = self.fabric.now + SLOWED_BY_CNP
            return
        self.flow.responses_arrived += 1
        if self.state is State.ERROR:
            return
        if packet.psn >= self.awaited_psn:
            self.take_response(packet)
        self.restart_timer(self.fabric.now)
        self.wake()

    def take_response(self, packet):
        is_plain_ack = packet.opcode == ACKNOWLEDGE and packet.syndrome == ACK
        covered = packet.psn + is_plain_ack
        while self.awaited_psn < covered and not self.requests[self.oldest].is_fetch:
            self.advance()
        if self.awaited_psn < covered:
            self.refetch(packet)
        elif packet.opcode != ACKNOWLEDGE:
            self.advance()
        elif not is_plain_ack:
            self.take_nak(packet.syndrome)

    def advance(self):
        request = self.requests[self.oldest]
        self.awaited_psn += 1
        self.timeouts_in_a_row = 0
        if self.state is State.REFETCHING:
            self.state = State.SENDING
        if self.awaited_psn == request.psn + request.span:
            self.oldest += 1
            if request.ends_message:
                self.flow.completed.append(request.message)

    def refetch(self, later_response):
        """A later response implies that a READ's or an atomic's was lost."""
        if self.state is State.SENDING:
            self.state = State.REFETCHING
            plain = self.requests[self.oldest].opcode == READ_REQUEST and later_response.syndrome == ACK
            self.start_round(READ if plain else UNNAMED)

    def take_nak(self, syndrome):
        if syndrome == SEQUENCE_NAK:
            self.start_round(SEQ_NAK)
        elif syndrome & 0xE0 == RNR_NAK:
            self.state = State.RNR_WAIT
            self.fabric.at(self.fabric.now + RNR_TIMER[syndrome & 0x1F], self.end_rnr_wait)
        else:
            self.fail()

    def end_rnr_wait(self):
        self.state = State.SENDING
        self.start_round(RNR)

    def start_round(self, cause):
        if self.flow.recovery is Recovery.SELECTIVE_REPEAT:
            self.flow.rounds.append(cause)
            self.transmit(self.oldest, True)
            return
        if self.cursor > self.oldest:  # or else the round under way is about to send it
            self.flow.rounds.append(cause)
            self.cursor = self.oldest
        self.wake()

    def fail(self):
        self.state = State.ERROR
        self.flow.failed = True

    def restart_timer(self, start):
        doublings = self.timeouts_in_a_row if self.flow.adaptive else 0
        self.deadline = start + min(self.flow.timeout << doublings, LONGEST_TIMEOUT)
        if self.alarm is None or self.deadline < self.alarm:
            self.set_alarm()

    def set_alarm(self):
        self.alarm = self.deadline
        self.fabric.at(self.alarm, self.check_timer)

    def check_timer(self):
        if self.fabric.now != self.alarm:
            return
        self.alarm = None
        if self.oldest == self.unsent or self.state in (State.RNR_WAIT, State.ERROR):
            return
        if self.fabric.now < self.deadline:
            self.set_alarm()
        elif self.timeouts_in_a_row == self.flow.retries:
            self.fail()
        else:
            self.timeouts_in_a_row += 1
            self.start_round(TIMEOUT)
