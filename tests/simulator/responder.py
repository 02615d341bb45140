# SPDX-License-Identifier: BSD-3-Clause
"""The responder of a flow: it executes requests in order, and answers them."""
from enum import Enum

from model import (ACCESS_NAK, ACK, ACKNOWLEDGE, ATOMIC_ACKNOWLEDGE, READ_REQUEST, RNR_NAK, SEQUENCE_NAK, US, Packet,
                   Recovery, Role, segments)

# NAK_SENT: it sends no further sequence NAK until the expected PSN arrives.
State = Enum("State", "IN_SEQUENCE NAK_SENT ERROR")
TAKES_A_RECEIVE_BUFFER = {0, 4, 5, 9, 11}  # the start of a SEND, or the end of a WRITE with immediate data
CNP_INTERVAL = 4 * US


class UnreliableResponder:
    """UC and UD: it delivers the messages that arrive whole."""

    def __init__(self, _fabric, flow):
        self.flow = flow
        self.expected_psn = None

    def receive(self, sighting):
        packet = sighting.packet
        if packet.psn in (packet.message.psns.start, self.expected_psn):
            self.expected_psn = packet.psn + 1
            if packet.ends_message:
                self.flow.delivered.append(packet.message)


class Responder:
    def __init__(self, fabric, flow):
        self.fabric, self.flow = fabric, flow
        self.state = State.IN_SEQUENCE
        self.expected_psn = flow.first_psn
        self.last_fetch_psn = -1
        self.placed = {}  # PSN: a request that came early
        self.ack_owed = False
        self.free_at = self.next_cnp_at = 0

    def receive(self, sighting):
        packet = sighting.packet
        if self.state is State.ERROR:
            return
        if sighting.marked and self.fabric.now >= self.next_cnp_at:
            self.next_cnp_at = self.fabric.now + CNP_INTERVAL
            self.fabric.send(Packet(Role.CNP, self.flow))
        if packet.psn < self.expected_psn:
            if not sighting.trimmed:
                self.answer_duplicate(packet)
        elif sighting.trimmed:
            if packet.psn == self.expected_psn:
                self.state = State.IN_SEQUENCE
            self.report_gap()
        elif packet.psn > self.expected_psn:
            if self.flow.recovery is not Recovery.GO_BACK_N:
                self.placed[packet.psn] = packet
            self.report_gap()
        else:
            self.take_in_sequence(packet)

    def take_in_sequence(self, packet):
        self.state = State.IN_SEQUENCE
        ack_request = False
        while packet and self.execute(packet):
            ack_request |= packet.ack_request and not packet.is_fetch
            packet = self.placed.pop(self.expected_psn, None)
        if self.placed and self.flow.recovery is Recovery.SELECTIVE_REPEAT:
            self.report_gap()
        elif ack_request and not self.ack_owed:
            self.ack_owed = True
            if self.flow.coalesce:
                self.fabric.at(self.fabric.now + self.flow.coalesce, self.send_owed_ack)
            else:
                self.send_owed_ack()

    def execute(self, packet):
        """Returns whether the request was accepted."""
        message = packet.message
        if message.forbidden:
            self.nak(ACCESS_NAK, State.ERROR)
            return False
        if message.rnr_naks and packet.opcode in TAKES_A_RECEIVE_BUFFER:
            message.rnr_naks -= 1
            self.nak(RNR_NAK | self.flow.rnr_code, State.NAK_SENT)
            return False
        self.expected_psn += packet.span
        if packet.ends_message:
            self.flow.delivered.append(message)
        if packet.is_fetch:
            self.last_fetch_psn = packet.psn
            self.ack_owed = False
            self.answer_fetch(packet)
        return True

    def answer_duplicate(self, packet):
        if packet.is_fetch:
            self.answer_fetch(packet)
        elif packet.ack_request:
            # An ACK beyond a fetch that is about to be asked again would imply that its response was lost.
            self.respond(ACKNOWLEDGE, packet.psn if packet.psn < self.last_fetch_psn else self.expected_psn - 1)

    def answer_fetch(self, packet):
        if packet.opcode != READ_REQUEST:
            self.respond(ATOMIC_ACKNOWLEDGE, packet.psn)
            return
        for offset, (opcode, payload) in enumerate(segments("read_response", packet.dma_length, self.flow.mtu)):
            self.respond(opcode, packet.psn + offset, payload)

    def send_owed_ack(self):
        if self.ack_owed:
            self.ack_owed = False
            self.respond(ACKNOWLEDGE, self.expected_psn - 1)

    def report_gap(self):
        if self.state is State.IN_SEQUENCE and self.flow.recovery is not Recovery.SPRAYING:
            self.nak(SEQUENCE_NAK, State.NAK_SENT)

    def nak(self, syndrome, state):
        self.state = state
        self.ack_owed = False
        self.respond(ACKNOWLEDGE, self.expected_psn, syndrome=syndrome)

    def respond(self, opcode, psn, payload=0, syndrome=ACK):
        """Responses leave in order, each after a short time that varies."""
        self.flow.responses_sent += 1
        start = max(self.fabric.now + self.fabric.dice.randrange(200), self.free_at)
        self.free_at = start + (self.flow.gap if payload else 10)
        self.fabric.at(start, self.fabric.send, Packet(Role.RESPONSE, self.flow, opcode, psn, payload,
                                                       syndrome=syndrome, msn=len(self.flow.delivered)))
