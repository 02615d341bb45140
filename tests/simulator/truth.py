# SPDX-License-Identifier: BSD-3-Clause
"""What passed a point, counted for each flow."""
from collections import Counter

from model import ACK, ACKNOWLEDGE, RNR_NAK, SEQUENCE_NAK, TIMEOUT, UNNAMED, Role


class Truth:
    """Of one flow at one point. `counts` has the report's keys, and `resent_by.CAUSE`."""

    def __init__(self, flow, point):
        self.flow = flow
        self.at_requester = point.place is flow.requester.host
        self.counts = Counter(timeouts=flow.rounds.count(TIMEOUT))
        self.answerable = set()
        self.passed = {}  # PSN: when a request with it passed, or None if several did
        self.acked = {}  # PSN: when its first ACK passed
        self.covered = flow.first_psn  # the first PSN that no response covers

    def see(self, sighting):
        packet = sighting.packet
        self.counts["ecn_marks"] += sighting.marked
        if packet.role is Role.REQUEST:
            self.see_request(packet, sighting.time)
        elif packet.role is Role.RESPONSE:
            self.see_response(packet, sighting.time)
        else:
            self.counts["cnps"] += 1

    def see_request(self, packet, time):
        self.counts["requests"] += 1
        if packet.psn in self.passed:
            self.counts["resent"] += 1
            self.counts[f"resent_by.{packet.cause}"] += 1
        for psn in range(packet.psn, packet.psn + packet.span):
            self.passed[psn] = None if psn in self.passed else time
        if packet.ack_request:
            self.answerable.add(packet.psn)

    def see_response(self, packet, time):
        self.counts["responses"] += 1
        self.covered = max(self.covered, packet.psn + (packet.syndrome == ACK))
        if packet.syndrome == SEQUENCE_NAK:
            self.counts["seq_naks"] += 1
        elif packet.syndrome & 0xE0 == RNR_NAK:
            self.counts["rnr_naks"] += 1
        elif packet.syndrome != ACK:
            self.counts["other_naks"] += 1
        elif packet.opcode == ACKNOWLEDGE:
            self.acked.setdefault(packet.psn, time)

    def count_messages(self):
        for message in self.flow.messages:
            if (message.psns.stop <= self.covered if self.flow.transport == "RC"
                    else all(psn in self.passed for psn in message.psns)):
                self.counts.update(messages=1, bytes=message.length)

    def ack_latencies(self):
        answerable = self.answerable | {message.psns.stop - 1 for message in self.flow.messages}
        return sorted(time - self.passed[psn] for psn, time in self.acked.items()
                      if self.passed[psn] is not None and psn in answerable)

    def ceilings(self):
        """What no count of an imperfect capture may exceed: it may infer what happened elsewhere, but no more."""
        flow = self.flow
        ceilings = Counter(self.counts)
        ceilings["resent"] = flow.retransmissions
        if flow.transport == "RC":
            ceilings["messages"] = len(flow.delivered)
            ceilings["bytes"] = sum(message.length for message in flow.delivered)
        return ceilings

    @property
    def shows_causes(self):
        """Whether the point saw what began each round of retransmission."""
        flow = self.flow
        if UNNAMED in flow.rounds:
            return False
        saw_what_the_requester_did = (self.counts["requests"] == flow.requests_sent
                                      and self.counts["responses"] == flow.responses_arrived)
        only_naks_that_arrived = TIMEOUT not in flow.rounds and flow.responses_arrived == flow.responses_sent
        return saw_what_the_requester_did or only_naks_that_arrived or not flow.rounds

    @property
    def shows_requester_qp(self):
        return self.flow.transport == "UD" or self.counts["responses"] > 0


def truths_at(point, passed, kept):
    """Returns a Truth for each flow that passed the point."""
    truths = {}
    for sighting in passed:
        if flow := sighting.packet.flow:
            if flow not in truths:
                truths[flow] = Truth(flow, point)
            truths[flow].see(sighting)
    missed = Counter(sighting.packet.flow for sighting in passed) - Counter(sighting.packet.flow for sighting in kept)
    for flow, truth in truths.items():
        truth.count_messages()
        truth.counts["missed"] = missed[flow]
    return list(truths.values())
