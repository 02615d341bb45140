# SPDX-License-Identifier: BSD-3-Clause
"""A go-back-N requester and its responder on a lossy link, which keep their own account."""
import collections
import heapq
import itertools
import struct

import packets as p

HOP, TIMEOUT, WINDOW = 5, 268000, 12  # microseconds, and packets


class Connection:
    """`seen` gets (time, opcode, frame) at the capture point, which is next to the requester or the responder."""

    def __init__(self, dice, qps, psn, messages, loss=0, ack_loss=0, near=True, wrap=None):
        self.dice, self.qps, self.psn, self.loss, self.ack_loss, self.near = dice, qps, psn, loss, ack_loss, near
        self.wrap = wrap or (lambda transport, **ends: p.ethernet(*p.roce(transport, **ends)))
        self.seen, self.count, self.events, self.order = [], collections.Counter(), [], itertools.count()
        self.packets, self.shown = [], set()
        for _ in range(messages):
            size, base = dice.choice([0, 1, 700, 1024, 1025, 5000]), dice.choice([0, 6])
            parts = [min(size - at, 1024) for at in range(0, size, 1024)] or [0]
            codes = [4] if len(parts) == 1 else [0] + [1] * (len(parts) - 2) + [2]
            self.packets += [(base + code, part) for code, part in zip(codes, parts)]
            self.count.update(messages=1, bytes=size)
        self.next = self.acked = self.expected = self.now = self.heard = 0
        self.refused = False
        self.later(dice.randrange(50), self.tick)
        while self.events:
            self.now, _, action, arguments = heapq.heappop(self.events)
            action(*arguments)

    def later(self, delay, action, *arguments):
        heapq.heappush(self.events, (self.now + delay, next(self.order), action, arguments))

    def show_request(self, index):
        code, size = self.packets[index]
        self.count.update(requests=1, resent=index in self.shown)
        self.shown.add(index)
        transport = p.bth(code, self.qps[1], self.psn + index, bytes(p.extension_size(code)), bytes(size))
        self.seen.append((self.now, code, self.wrap(transport, source=1, destination=2)))

    def show_response(self, syndrome, index):
        self.count.update(seq_naks=syndrome == 0x60)
        transport = p.bth(17, self.qps[0], self.psn + index, struct.pack(">I", syndrome << 24))
        self.seen.append((self.now, 17, self.wrap(transport, source=2, destination=1)))

    def tick(self):
        if self.acked == len(self.packets):
            return
        if self.next < min(self.acked + WINDOW, len(self.packets)):
            if self.near:
                self.show_request(self.next)
            if self.dice.random() >= self.loss or self.next == 0:
                self.later(HOP, self.receive, self.next)
            self.next += 1
        elif not self.events:
            self.count.update(timeouts=1)
            self.next = self.acked
            self.now += TIMEOUT
        self.later(1, self.tick)

    def receive(self, index):
        if not self.near:
            self.show_request(index)
        if index > self.expected:
            if not self.refused:
                self.respond(0x60, self.expected)
            self.refused = True
            return
        if index == self.expected:
            self.expected, self.refused = index + 1, False
        if self.packets[index][0] % 6 in (2, 4):
            self.respond(0x1F, self.expected - 1)

    def respond(self, syndrome, index):
        if not self.near:
            self.show_response(syndrome, index)
        if self.dice.random() >= self.ack_loss:
            self.later(HOP, self.hear, syndrome, index)

    def hear(self, syndrome, index):
        if self.near:
            self.show_response(syndrome, index)
        self.acked = max(self.acked, index + (syndrome == 0x1F))
        self.next = index if syndrome == 0x60 else max(self.next, self.acked)


def merged(connections):
    """What was seen of them all, as packets.write() takes it."""
    return [(time, frame) for time, _, frame in heapq.merge(*(c.seen for c in connections), key=lambda item: item[0])]
