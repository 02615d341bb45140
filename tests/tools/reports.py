# SPDX-License-Identifier: BSD-3-Clause
"""reports.py CASE [ARGUMENT...]: holds rdmacap report to what is known of a capture."""
import json
import random
import struct
import subprocess
import sys

import packets as p
from connections import Connection, merged

KEYS = "requests resent seq_naks rnr_naks other_naks timeouts messages bytes".split()

# The two QPs and then KEYS, from the programs' own completions, rxe's counters and tshark.
MIRROR = [(0x11, 0x21, 101, 41, 7, 0, 0, 0, 20, 60000)]
RECORDED = {
    "rc-send": [(0x11, 0x11, 60, 0, 0, 0, 0, 0, 20, 50000)],
    "rc-atomic": [(0x11, 0x21, 20, 0, 0, 0, 0, 0, 20, 160)],
    "rc-mixed": [(0x11, 0x21, 20, 0, 0, 0, 0, 0, 12, 15026), (0x12, 0x22, 20, 0, 0, 0, 0, 0, 12, 15026)],
    "ud-send": [(0x11, 0x21, 20, 0, 0, 0, 0, 0, 20, 10240)],
    "uc-write": [(None, 0x21, 30, 0, 0, 0, 0, 0, 10, 25000)],
    "cm-rping": [(0x11, 0x11, 20, 0, 0, 0, 0, 0, 20, 1160), (0x11, 0x11, 10, 0, 0, 0, 0, 0, 10, 160)],
    "ipv6": [(0x11, 0x21, 20, 0, 0, 0, 0, 0, 12, 24000)],
    "vlan-prio": [(0x11, 0x21, 20, 0, 0, 0, 0, 0, 10, 20480)],
    "lossy-write-sender": [(0x12, 0x22, 497, 97, 10, 0, 0, 1, 100, 409600), (0x11, 0x21, 465, 65, 9, 0, 0, 0, 100, 409600)],
    "lossy-write-receiver": [(0x12, 0x22, 483, 83, 11, 0, 0, 1, 100, 409600), (0x11, 0x21, 452, 52, 9, 0, 0, 0, 100, 409600)],
    "lossy-read": [(0x11, 0x21, 38, 8, 0, 0, 0, 0, 30, 122880)],
    "rnr-nak": [(0x11, 0x21, 11, 6, 0, 6, 0, 0, 5, 1280)],
    "access-error": [(0x11, 0x21, 4, 0, 0, 0, 1, 0, 3, 768)],
    "retry-exceeded": [(None, 0x21, 4, 3, 0, 0, 0, 3, 0, 0)],
    "psn-wrap": [(0x11, 0x21, 25, 0, 0, 0, 0, 0, 10, 40960)],
    "mirror-plain": MIRROR, "mirror-erspan2": MIRROR, "mirror-erspan3": MIRROR, "mirror-vxlan": MIRROR,
    "cm-reject": [], "iwarp-rping": [],
}


def same(expected, got, *context):
    if expected != got:
        sys.exit(f"expected {expected}\ngot      {got}\n{context}")


def report(*arguments):
    text = subprocess.check_output(["rdmacap", "report", "--pairs", *arguments], text=True)
    same([], [line for line in text.splitlines() if len(line) > 100])
    return json.loads(subprocess.check_output(["rdmacap", "report", "--json", *arguments]))


def of(packets, link=p.ETHERNET, snaplen=128):
    p.write("made", link, packets, snaplen)
    return report("made")


def frame(code, psn, qp=0x21, rest=None, size=0, back=False, **more):
    transport = p.bth(code, qp, psn, bytes(p.extension_size(code)) if rest is None else rest, bytes(size))
    return p.ethernet(*p.roce(transport, source=1 + back, destination=2 - back, **more))


def ack(psn, qp=0x11, syndrome=0x1F):
    return frame(17, psn, qp, bytes([syndrome, 0, 0, 0]), back=True)


def recorded(directory):
    for name, truth in RECORDED.items():
        got = report(f"{directory}/{name}.pcap")
        same(truth, [(f["requester"]["qp"], f["responder"]["qp"], *map(f.get, KEYS)) for f in got["flows"]], name)
        same((None, 0, 0, 0), tuple(map(got["capture"].get, ["dropped", "missed", "gaps", "wrong_icrcs"])), name)
    for name, medians, side in [("sender", [71, 88], "beyond"), ("receiver", [69, 66], "before")]:
        got = report(f"{directory}/lossy-write-{name}.pcap")
        same(medians, [round(flow["ack_latency_us"]["median"] / 10) for flow in got["flows"]])
        same([True, True], [f"packets were lost {side} the capture point" in line for line in got["verdict"]], got["verdict"])


def simulated():
    for seed in range(60):
        dice = random.Random(seed)
        near, native = seed % 2, seed % 3 == 0
        loss, ack_loss = dice.choice([0, 0.01, 0.08]), dice.choice([0, 0.05])
        psns = [0xFFFFF0] + [i * 2**19 + dice.getrandbits(16) for i in range(1, dice.choice([1, 3, 20]))]
        connections = [Connection(dice, (0x11 + i, 0x11 + len(psns) - i), psn, 60, loss, ack_loss, near, native and p.infiniband)
                       for i, psn in enumerate(psns)]
        got = of(merged(connections), p.INFINIBAND if native else p.ETHERNET)
        flows = {(flow["requester"]["qp"], flow["responder"]["qp"]): flow for flow in got["flows"]}
        same({connection.qps for connection in connections}, set(flows), seed)
        for connection in connections:
            flow = flows[connection.qps]
            # The responder's side cannot see a timeout of which every packet was lost.
            keys = [key for key in KEYS if near or key != "timeouts"]
            same([connection.count[key] for key in keys], [flow[key] for key in keys], seed, flow)
            same(0, flow["losses"]["requests_before" if near else "requests_beyond"] + flow["missed"] + flow["gaps"], seed, flow)


def imperfect_captures():
    dice = random.Random(7)
    connection = Connection(dice, (0x11, 0x21), 5, 2000)
    whole = merged([connection])
    kept = [item for i, item in enumerate(connection.seen) if i < 9 or i > len(whole) - 30 or dice.random() > 0.1]
    got = of([(time, packet) for time, _, packet in kept])
    same((True, connection.count["requests"] - sum(code != 17 for _, code, _ in kept)), (got["healthy"], got["capture"]["missed"]))

    lossy = Connection(dice, (0x11, 0x21), 5, 300, loss=0.03)
    for start in 0, 1:
        flow, = of([packet for packet in merged([lossy]) for _ in range(2)][start:])["flows"]
        same([lossy.count[key] for key in KEYS], [flow[key] for key in KEYS])

    # The NAK takes effect after PSN 2 has left again, so that one goes twice in a row.
    flow, = of([frame(10, 1), frame(10, 2), frame(10, 3), ack(2, syndrome=0x60), frame(10, 2), frame(10, 2), frame(10, 3), ack(3)])["flows"]
    same((6, 3), (flow["requests"], flow["resent"]))
    flow, = of([frame(10, psn) for psn in (1, 2, 3, 4)] + [ack(2, syndrome=0x60), frame(10, 2), ack(3, syndrome=0x60)])["flows"]
    same((0, 1), (flow["losses"]["requests_before"], flow["losses"]["requests_beyond"]))
    got = of([frame(10, psn) for psn in (1, 3, 2, 4)] + [ack(2, syndrome=0x60), ack(3, syndrome=0x60), frame(10, 3), frame(10, 4)])
    same("(2 sequence NAKs); packets reached the capture point out of order.", got["verdict"][0].split("again ")[1])
    # A step back for each of two NAKs, and then a resend that is overtaken: none is a timeout.
    slowly = [frame(10, psn) for psn in range(1, 7)] + [ack(1, syndrome=0x60), ack(1), ack(2, syndrome=0x60)]
    slowly += [frame(10, psn) for psn in (1, 2, 2, 3, 5, 4, 6)]
    flow, = of([(200 * i, packet) for i, packet in enumerate(slowly)])["flows"]
    same((7, 7, 0), (flow["resent"], flow["resent_by"]["seq_nak"], flow["timeouts"]))
    flow, = of([frame(10, 1), frame(10, 3), ack(2, syndrome=0x60), frame(10, 3), ack(1), ack(2, syndrome=0x60)])["flows"]
    same(2, flow["seq_naks"])
    got = of([frame(10, 1), frame(10, 3), frame(10, 2), frame(10, 4), ack(4), ack(5), frame(10, 5)])
    same((True, 5, 0), (got["healthy"], got["flows"][0]["messages"], got["capture"]["missed"]))

    flow, = of([frame(10, 2), ack(1, syndrome=0x60), frame(10, 1), frame(10, 2), ack(2)])["flows"]
    same((2, 1, 1, 0), (flow["messages"], flow["resent"], flow["seq_naks"], flow["missed"]))

    p.write("requests", p.ETHERNET, [(time, packet) for time, code, packet in lossy.seen if code != 17])
    p.write("responses", p.ETHERNET, [(time, packet) for time, code, packet in lossy.seen if code == 17])
    flow, = report("responses", "requests")["flows"]
    same([lossy.count[key] for key in KEYS], [flow[key] for key in KEYS])
    flow, = report("requests")["flows"]
    same((None, 0, lossy.count["resent"]), (flow["requester"]["qp"], flow["messages"], flow["resent"]))
    flow, = report("responses")["flows"]
    same(lossy.count["seq_naks"], flow["seq_naks"])

    read = frame(12, 8, rest=struct.pack(">QII", 0, 0, 4096))
    got = of([read] + [frame(code, psn, 0x11, size=1024, back=True) for code, psn in [(13, 8), (14, 9), (15, 11)]])
    same((True, 1, 4096), (got["healthy"], got["capture"]["missed"], got["flows"][0]["bytes"]))

    reads = [frame(12, psn, rest=struct.pack(">QII", 0, 0, 3000)) for psn in (8, 11)]
    answers = [frame(13 + i % 3, 8 + i, 0x11, size=1024, back=True) for i in range(6)]
    got = of(reads + answers[1:3] + reads[:1] + answers[3::2] + reads[1:] + answers)
    same((0, 2, 6000), (got["capture"]["missed"], got["flows"][0]["resent"], got["flows"][0]["bytes"]))

    for order in [1, 0, 2, 3, 4, 5], [0, 2, 1, 3, 4, 5], [0, 1, 3, 2, 4, 5]:
        same(0, of(reads + [answers[i] for i in order])["capture"]["missed"], order)
    # At an MTU of 512 the first of these would take the lost one's PSN, but its answer has 700 bytes.
    small = [frame(12, 8 + i, rest=struct.pack(">QII", 0, 0, 700)) for i in range(3)]
    whole = [frame(16, 8 + i, 0x11, size=700, back=True) for i in range(3)]
    for start in [small[0], whole[0], small[2]], [small[0], small[2], whole[0]]:
        flow, = of(start + [ack(9, syndrome=0x60)] + small[1:] + whole[1:])["flows"]
        same((3, 1, 0), (flow["messages"], flow["resent"], flow["missed"]))
    # The second of these READs is lost before the MTU is known; at 512 there would be no gap.
    for lost in 1, 2:
        reads = [frame(12, 8 + 3 * i, rest=struct.pack(">QII", 0, 0, 3000)) for i in range(4)]
        answers = [frame(13 + i % 3, 8 + i, 0x11, size=1024, back=True) for i in range(12)]
        flow, = of(reads[:1] + reads[1 + lost:] + answers[:3] + [ack(11, syndrome=0x60)] + reads[1:] + answers[3:])["flows"]
        same((4, 3 - lost, 0, 1), (flow["messages"], flow["resent"], flow["missed"], flow["losses"]["requests_before"]))


def pairing():
    start = [frame(10, 0, 0x21), frame(10, 0, 0x22), ack(0, 0x12), ack(0, 0x11)]
    same("Healthy: 2 flows", of(start)["verdict"][0][:16])
    got = of(start)["flows"]
    same({("ambiguous", 0)}, {(flow["pairing"], flow["messages"]) for flow in got})
    same(4, sum(None in (flow["requester"]["qp"], flow["responder"]["qp"]) for flow in got))
    got = of(start + [frame(10, 1, 0x21), ack(1, 0x12), frame(10, 1, 0x22), ack(1, 0x11)])["flows"]
    same([(0x12, 0x21, 2), (0x11, 0x22, 2)], [(f["requester"]["qp"], f["responder"]["qp"], f["messages"]) for f in got])
    got = of([frame(10, 9000000), ack(9000000), frame(10, 70), ack(70, 0x15)])
    same((True, [0x11, 0x15]), (got["healthy"], [flow["requester"]["qp"] for flow in got["flows"]]))


def congestion_and_corruption():
    spoiled = bytearray(frame(10, 3, size=64))
    spoiled[80] ^= 1
    pause = p.ethernet(0x8808, struct.pack(">10H", 0x101, 0x08, 0, 0, 0, 9, 0, 0, 0, 0))
    got = of([frame(10, 1, tos=0x6B), ack(1), frame(0x81, 0, 0x11, bytes(16), back=True), frame(10, 2), bytes(spoiled), pause], snaplen=999)
    same([1, 1, 1, 26], [got["flows"][0][key] for key in ["cnps", "ecn_marks", "wrong_icrcs", "dscp"]])
    same("The port carried 1 pause frame for priority 3.", got["verdict"][1])


def latencies():
    for count in 101, 20001:
        waits = [10 + 1000 * i // (count - 1) for i in range(count)]
        random.Random(1).shuffle(waits)
        got = of([item for i, wait in enumerate(waits) for item in [(2000 * i, frame(10, i)), (2000 * i + wait, ack(i))]])
        for key, truth in [("median", 510), ("p99", 1000), ("max", 1010)]:
            value = got["flows"][0]["ack_latency_us"][key]
            same(True, abs(value - truth) <= truth * 0.016 * (count > 1024), key, value)
    got = of([(0, frame(10, 1)), (9, ack(1)), (20, frame(10, 2)), (37 * 10**6, ack(2))])
    same((1, 9), (got["capture"]["time_jumps"], got["flows"][0]["ack_latency_us"]["max"]))


def centuries():
    day = 86000 * 10**6
    got = of([(i % 20000 * day, b"") for i in range(120000)])
    same(73, int(got["capture"]["seconds"] / 86400 / 365.25))


def any_packets():
    for seed in range(12):
        dice, made = random.Random(seed), []
        for _ in range(4000):
            code = dice.choice(p.OPCODES + [17, 12, 13, 14, 15] * 9)
            rest = bytes(dice.choice([0, 0, 0, 1, 0x20, 0x60, 0x62, 255]) for _ in range(p.extension_size(code)))
            psn = dice.getrandbits(dice.choice([4, 4, 4, 9, 9, 14] + [24] * (seed % 2)))
            made.append((dice.getrandbits(dice.choice([8, 20, 40])), frame(code, psn, dice.randrange(1, 4), rest, dice.choice([0, 256]), dice.random() < 0.5)))
        p.write("made", p.ETHERNET, made, dice.choice([56, 128, 999]))
        got = report("--html", "page", "made")
        same(4000, sum(kind["packets"] for kind in got["capture"]["traffic"].values()))
        same([], [flow for flow in got["flows"] if flow["resent"] > flow["requests"] or flow["messages"] > flow["requests"]])


def hidden_talk():
    """Captures in which 10.0.0.1 reaches 10.0.0.2 at some layer other than the plain one."""
    ping = p.ipv4(1, b"\x08" + bytes(62))
    p.write("arp", p.ETHERNET, [p.ethernet(0x0806, bytes.fromhex("0001080006040002" "0200000000010a000001" "0200000000020a000002"))])
    p.write("ipoib", p.ERF, [p.erf(p.infiniband(p.bth(0x64, 0x48, 9, bytes(8), b"\x08\0\0\0" + ping), 4, 7))])
    p.write("inner", p.ETHERNET, [p.ethernet(0x0800, p.mirrored(p.ethernet(0x0800, ping), "vxlan"))])
    p.write("apart", p.ETHERNET, [frame(10, 1), ack(1), p.ethernet(0x0800, p.ipv4(1, bytes(40), 3, 2))])
    p.write("gap", p.ETHERNET, [frame(10, 1), frame(10, 3), p.ethernet(0x0800, p.ipv4(1, bytes(40), 3, 2))])


globals()[sys.argv[1]](*sys.argv[2:])
