# SPDX-License-Identifier: BSD-3-Clause
"""streams.py CASE: holds the report's iWARP flows to made streams."""
import random
import struct
import sys

import packets as p
from commands import MEDIA_ERROR, READ, capsule, completion
from paths import record
from reports import kinds, report, same

US, MS = 10**3, 10**6


def framed(segment):
    return struct.pack(">H", len(segment)) + segment + bytes(-(len(segment) + 2) % 4 + 4)


def untagged(opcode, queue, payload):
    return framed(struct.pack(">BB4xIII", 0x41, 0x40 | opcode, queue, 1, 0) + payload)


def tagged(opcode, size, last=True, stag=5):
    return framed(struct.pack(">BBIQ", 0x81 | 0x40 * last, 0x40 | opcode, stag, 0) + bytes(size))


class Connection:
    def __init__(self, handshake=True, flags=0):
        self.packets, self.sent, self.received, self.time = [], [2**32 - 3000, 70000], [70000, 2**32 - 3000], 0
        for side, key in enumerate([b"MPA ID Req Frame", b"MPA ID Rep Frame"] * handshake):
            self.send(side, key + bytes([flags * side, 1, 0, 0]))

    def segment(self, side, sequence, payload=b"", window=500, after=20 * US, flags=0x10):
        ports = (40000, 7174)[::1 - 2 * side]
        tcp = struct.pack(">HHIIBBH4x", *ports, sequence % 2**32, self.received[side] % 2**32, 0x50, flags, window)
        self.time += after
        self.packets.append((self.time, p.ethernet(0x0800, p.ipv4(6, tcp + payload, 1 + side, 2 - side)), ""))

    def put(self, side, payload, seen=True):
        if seen:
            self.segment(side, self.sent[side], payload)
        self.sent[side] += len(payload)
        return self.sent[side] - len(payload)

    def ack(self, side, **more):
        self.received[side] = self.sent[1 - side]
        self.segment(side, self.sent[side], **more)

    def send(self, side, payload):
        self.put(side, payload)
        self.ack(1 - side)

    def report(self):
        record(1, self.packets, "")
        return report("n1")


def counts(flow):
    return {name: (one["messages"], one["bytes"]) for name, one in flow["operations"].items()}


def segments():
    """However TCP cuts the frames up, and whether or not the capture has the start."""
    dice = random.Random(1)
    for handshake in True, False:
        connection = Connection(handshake)
        connection.send(0, untagged(3, 0, bytes(10)))
        stream = b"".join(tagged(0, 1000, last=False) + tagged(0, 24) + untagged(3, 0, bytes(10)) for _ in range(50))
        # Each cut leaves a frame's header whole.
        cuts = sorted(1100 * i + dice.choice([0, 500, 1020, 1064]) for i in dice.sample(range(1, 50), 20))
        for start, end in zip([0] + cuts, cuts + [len(stream)]):
            connection.send(0, stream[start:end])
        got = connection.report()
        same(("healthy", [{"send": (51, 510), "write": (50, 51200)}]), (got["outcome"], [counts(flow) for flow in got["flows"]]))


def reads():
    connection = Connection()
    for _ in range(3):
        connection.put(0, untagged(1, 1, struct.pack(">IQIIQ", 5, 0, 1500, 9, 0)))
        connection.put(1, tagged(2, 1000, last=False))
        connection.send(1, tagged(2, 500))
    (flow,) = connection.report()["flows"]
    same(({"read": (3, 4500)}, 40, "iWARP", 7174), (counts(flow), flow["read_latency_us"]["median"], flow["transport"], flow["service_port"]))
    out_of_order()
    missed_responses()

    # The fields of this READ are little-endian.
    connection = Connection()
    connection.put(0, untagged(1, 1, struct.pack("<IQIIQ", 5, 0, 1024, 9, 0)))
    connection.send(1, tagged(2, 1024))
    same([{"read": (1, 1024)}], [counts(flow) for flow in connection.report()["flows"]])


def read_into(sink):
    return untagged(1, 1, struct.pack(">IQIIQ", sink, 0, 100, 9, 0))


def out_of_order():
    """A segment that is lost before the capture point comes after those that follow it."""
    connection = Connection()
    lost = tagged(0, 1000, last=False)
    start = connection.put(0, lost, seen=False)
    connection.put(0, tagged(0, 24))
    connection.put(0, untagged(3, 0, bytes(10)))
    connection.segment(0, start, lost)
    connection.ack(1)
    same([{"send": (1, 10), "write": (1, 1024)}], [counts(flow) for flow in connection.report()["flows"]])

    connection = Connection()
    connection.put(0, read_into(1) + read_into(2))
    connection.received[1] = connection.sent[0]
    start = connection.put(1, tagged(2, 100, stag=1), seen=False)
    connection.put(1, tagged(2, 100, stag=2))
    connection.segment(1, start, tagged(2, 100, stag=1), after=980 * US)
    (flow,) = connection.report()["flows"]
    same(({"read": (2, 200)}, 2, 1000), (counts(flow), flow["read_latency_us"]["samples"], flow["read_latency_us"]["median"]))


def missed_responses():
    """One response that the capture lacks does not shift the others, whether or not READs share a sink."""
    for sinks in range(1, 21), [5] * 20:
        connection = Connection()
        for i, sink in enumerate(sinks):
            connection.put(0, read_into(sink))
            connection.received[1] = connection.sent[0]
            connection.put(1, tagged(2, 100, stag=sink), seen=i != 3)
            connection.ack(0)
        (flow,) = connection.report()["flows"]
        same(({"read": (20, 2000)}, 18, 20), (counts(flow), flow["read_latency_us"]["samples"], flow["read_latency_us"]["max"]))


def losses():
    for seen in True, False:
        connection = Connection()
        start = connection.put(0, tagged(0, 100), seen)
        for _ in range(3):
            connection.put(0, tagged(0, 100))
            connection.segment(1, connection.sent[1])
        connection.segment(0, start, tagged(0, 100))
        connection.ack(1)
        start = connection.put(0, tagged(0, 100))
        connection.segment(0, start, tagged(0, 100), after=204 * MS)
        connection.ack(1)
        got = connection.report()
        (flow,) = got["flows"]
        same(({"write": (5, 500)}, 2, 1, 204000), (counts(flow), flow["resent"], flow["timeouts"], flow["stalled_us"]))
        same({("loss", "warning"), ("timeout", "warning")}, kinds(got))

    # Each direction has its own source port, and that does not make it a path of its own.
    connection = Connection()
    for _ in range(30):
        start = connection.put(0, tagged(0, 100))
        connection.segment(0, start, tagged(0, 100), after=204 * MS)
        connection.ack(1)
        for _ in range(20):
            connection.send(1, tagged(0, 100))
    sides = {suspect["side"] for suspect in connection.report()["suspects"]}
    same(False, "path" in sides)

    # A host that only answers READs sends its own segments again, and those losses are in its direction.
    connection = Connection()
    for _ in range(10):
        connection.put(0, untagged(1, 1, struct.pack(">IQIIQ", 5, 0, 300, 9, 0)))
        connection.received[1] = connection.sent[0]
        for last in False, False, True:
            start = connection.put(1, tagged(2, 100, last))
            connection.segment(1, start, tagged(2, 100, last), after=204 * MS)
            connection.ack(0)
    got = connection.report()
    same([("10.0.0.2", 61, 30, {}), ("10.0.0.1", 11, 0, {"read": (10, 3000)})],
         [(flow["requester"]["address"], flow["requests"], flow["resent"], counts(flow)) for flow in got["flows"]])
    same(set(), {(one["side"], one["address"]) for one in got["suspects"]} & {("sender", "10.0.0.1"), ("receiver", "10.0.0.2")})

    # Only an ACK's sequence number shows that the last segment was lost on its way here.
    for delay, expected in (204 * MS, (1, 1)), (20 * US, (0, 0)):
        connection = Connection()
        connection.send(0, tagged(0, 100))
        start = connection.put(0, tagged(0, 100), seen=False)
        connection.ack(0, after=50 * MS)
        connection.segment(0, start, tagged(0, 100), after=delay)
        connection.ack(1)
        (flow,) = connection.report()["flows"]
        same(expected, (flow["resent"], flow["timeouts"]))

    # What was acknowledged and never seen, the capture missed.
    connection = Connection()
    for i in range(20):
        connection.put(0, tagged(0, 100), seen=i != 7)
        connection.ack(1)
    got = connection.report()
    same(("healthy", 1), (got["outcome"], got["capture"]["missed"]))

    connection = Connection()
    connection.put(0, tagged(0, 100))
    connection.ack(1, window=0)
    connection.ack(1, after=300 * MS)
    same({("rnr", "warning")}, kinds(connection.report()))

    # It is the reader that is slow to take its responses.
    connection = Connection()
    connection.put(0, read_into(5))
    connection.received[1] = connection.sent[0]
    connection.put(1, tagged(2, 100))
    connection.ack(0, window=0)
    connection.ack(0, after=300 * MS)
    got = connection.report()
    same(["10.0.0.1"], [got["flows"][finding["flow"]]["responder"]["address"] for finding in got["findings"]])


def endings():
    got = Connection(flags=0x20).report()
    same(({("cm", "error")}, 7174, "10.0.0.2"), (kinds(got), got["rejects"][0]["port"], got["rejects"][0]["from"]))
    connection = Connection()
    connection.send(0, tagged(0, 100))
    connection.send(1, untagged(7, 2, struct.pack(">I", 0x11010000)))
    got = connection.report()
    same(({("nak", "error")}, ["base or bounds violation"]), (kinds(got), [flow["fatal"]["reason"] for flow in got["flows"]]))

    # A reset is a fault only if it leaves a request unanswered.
    for request, acknowledges, reason in (tagged(0, 100), False, "a TCP reset"), (tagged(0, 100), True, None), (read_into(5), True, "a TCP reset"):
        connection = Connection()
        connection.put(0, request)
        if acknowledges:
            connection.received[1] = connection.sent[0]
        connection.segment(1, connection.sent[1], window=0, flags=0x14)
        got = connection.report()
        same(({("nak", "error")} if reason else set(), [reason]), (kinds(got), [flow["fatal"] and flow["fatal"]["reason"] for flow in got["flows"]]))

    # TCP's ACK is no answer to a READ.
    connection = Connection()
    connection.send(0, read_into(5))
    connection.ack(1, after=1000 * MS)
    same("inconclusive", connection.report()["outcome"])


def storage():
    connection = Connection(handshake=False)
    for i in range(4):
        connection.send(0, untagged(3, 0, capsule(READ, i, 5)))
        connection.send(1, tagged(0, 512) + untagged(3, 0, completion(i, MEDIA_ERROR * (i == 2))))
    got = connection.report()
    same([("nvme-of", 4, 1)], [(flow["protocol"], flow["commands"]["count"], flow["commands"]["errors"]) for flow in got["flows"] if flow["commands"]])

    # TCP sends the ACK of a command with its completion. Only the wait for a retransmission is the network's.
    for lost in False, True:
        connection = Connection(handshake=False)
        for i in range(5):
            command = untagged(3, 0, capsule(READ, i, 5))
            start = connection.put(0, command)
            if lost:
                connection.segment(0, start, command, after=200 * MS)
            connection.received[1] = connection.sent[0]
            connection.time += 20 * MS
            connection.send(1, untagged(3, 0, completion(i, 0)))
        (commands,) = [flow["commands"] for flow in connection.report()["flows"] if flow["commands"]]
        same((200000 * lost, 20020), (round(commands["network_us"]["median"]), round(commands["target_us"]["median"])))


if __name__ == "__main__":
    globals()[sys.argv[1]]()
