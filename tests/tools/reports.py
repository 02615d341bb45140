# SPDX-License-Identifier: BSD-3-Clause
"""reports.py CASE [ARGUMENT...]: holds rdmacap report to what is known of a capture."""
import json
import random
import struct
import subprocess
import sys

import packets as p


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
    "cm-reject": [], 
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


def kinds(got):
    return {(finding["kind"], finding["severity"]) for finding in got["findings"]}


def frame(code, psn, qp=0x21, rest=None, size=0, back=False, **more):
    if rest is None:
        rest = struct.pack(">QII", 0, 0, size) if code & 0x1F == 10 else bytes(p.extension_size(code))
    transport = p.bth(code, qp, psn, rest, bytes(size))
    return p.ethernet(*p.roce(transport, source=1 + back, destination=2 - back, **more))


def ack(psn, qp=0x11, syndrome=0x1F):
    return frame(17, psn, qp, bytes([syndrome, 0, 0, 0]), back=True)


def recorded(directory):
    for name, truth in RECORDED.items():
        got = report(f"{directory}/{name}.pcap")
        same(truth, [(f["requester"]["qp"], f["responder"]["qp"], *map(f.get, KEYS)) for f in got["flows"]], name)
        same((None, 0, 0, False), (*map(got["capture"].get, ["dropped", "missed", "gaps"]), bool(got["capture"]["wrong_icrcs"])), name)
    for name, medians, side in [("sender", [71, 88], "beyond"), ("receiver", [69, 66], "before")]:
        got = report(f"{directory}/lossy-write-{name}.pcap")
        same([True, True], [abs(flow["ack_latency_us"]["median"] - 10 * median) < 12 for flow, median in zip(got["flows"], medians)])
        same([True, True], [f"packets were lost {side} the capture point" in line for line in got["verdict"][1:]], got["verdict"])


def odd_orders():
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
    flow, = of(start)["flows"]
    same(("pooled", 2, 2, None), (flow["pairing"], flow["qps"], flow["messages"], flow["requester"]["qp"]))
    flow, = of([frame(10, 0, 0x2000 + i) for i in range(600)] + [ack(0, 0x1000 + i) for i in range(600)])["flows"]
    same((600, 600), (flow["qps"], flow["messages"]))
    # Only the MSNs tell these two apart: one message of two packets, and two of one.
    halves = [frame(0, 0, 0x21, size=256), frame(4, 0, 0x22), frame(2, 1, 0x21, size=4), frame(4, 1, 0x22)]
    got = of(halves + [frame(17, 1, qp, bytes([0, 0, 0, msn]), back=True) for qp, msn in [(0x15, 2), (0x16, 1)]])["flows"]
    same([(0x16, 0x21), (0x15, 0x22)], [(f["requester"]["qp"], f["responder"]["qp"]) for f in got])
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
    same({("icrc", "warning"), ("congestion", "note"), ("pause", "note"), ("remarked", "note")}, kinds(got))
    storm = p.ethernet(0x8808, struct.pack(">10H", 0x101, 0x08, 0, 0, 0, 65535, 0, 0, 0, 0))
    got = of([(0, frame(10, 1)), (5, ack(1))] + [(10 + 300 * i, storm) for i in range(700)]
             + [(211000, frame(10, 2)), (211005, ack(2))])
    same(["02:00:00:00:00:01 sent 700 pause frames for priority 3, which paused it for about 210 ms, and 210 ms at the "
          "longest; meanwhile 10.0.0.1 qp 0x11 > 10.0.0.2 qp 0x21 stood still."], got["verdict"])
    same(("trouble", 3), (got["outcome"], got["findings"][0]["packet"]))


FAULTS = {
    "any.pcapng": ("healthy", "Healthy: 2 flows"),
    "rxe-any.pcap.gz": ("healthy", "Healthy: 2 flows"),
    "ucx-rc.pcapng": ("healthy", "Healthy: 4 flows"),
    "cm-unanswered.pcap": ("trouble", "10.9.0.2 never answered 4 connection requests"),
    "fan.pcap": ("trouble", "All 16 flows to 10.0.0.5 and 10.0.0.6 lost packets"),
    "icrc-wrong.pcap": ("trouble", "5 packets with a wrong ICRC"),
    "resend-before-nak.pcap": ("trouble", "sent 6 of 16 packets again (1 sequence NAK);"),
    "rocev1-unanswered.pcap": ("trouble", "on RoCE v1, in 7.49 s and 7 timeouts; its retries probably ran out; it uses a link-local"),
    "both-mtu-sender.pcapng": ("trouble", "full-size (1024 bytes of payload), so an MTU"),
    "sampled.pcap": ("inconclusive", "it was sampled"),
    "ucx-wireup-fails.pcapng": ("inconclusive", "only UC and UD"),
    "malformed/good.pcap": ("inconclusive", "only one direction"),
    "malformed/no-ackreq.pcap": ("inconclusive", "only one direction"),
    "malformed/icrc-swapped.pcap": ("trouble", "bytes are in the wrong order"),
}
BROKEN = {
    "atomic-unaligned": "the atomic's address is 3 past a multiple of 8",
    "dmalen-too-big": "the DMA length is 128, and should be 64",
    "ip-len-long": "the IP length is 200, and should be 124",
    "middle-without-first": "the opcode is RC WRITE_MIDDLE, and after RC WRITE_ONLY should be a First",
    "mtu-1000": "the payload length is 1000, and before the Last packet should be the MTU",
    "pad-missing": "the pad count is 0, and should be 3",
    "psn-stuck": "PSN 1000 is reused for another request, and should be 1001",
    "qp-0": "the destination QP is 0",
    "tver-1": "(TVer) is 1, and should be 0",
    "udp-len-long": "the UDP length is 108, and should be 104",
}


def check_broken(path, text):
    got = report(path)
    same(("malformed", "error", True), (got["findings"][0]["kind"], got["findings"][0]["severity"], text in got["verdict"][0]), got["verdict"])
    same(True, text in subprocess.check_output(["rdmacap", "print", "-vr", path], text=True), path)


def faults(directory):
    for name, (outcome, text) in FAULTS.items():
        got = report(f"{directory}/{name}")
        same((outcome, True), (got["outcome"], text in got["verdict"][0]), name, got["verdict"])
    for name, text in BROKEN.items():
        check_broken(f"{directory}/malformed/{name}.pcap", text)


def more_mistakes():
    first = lambda length: frame(6, 1, rest=struct.pack(">QII", 0, 0, length), size=1024)
    patched = lambda packet, at, value: packet[:at] + value + packet[at + len(value):]
    for packets, text in [
            ([p.ethernet(*p.roce(p.bth(4, 0x21, 1, pkey=0)))], "the P_Key is 0x0000"),
            ([patched(frame(10, 1), 24, b"\x12\x34")], "the IP checksum is 0x1234"),
            ([first(1024)], "the DMA length is 1024, and in a First packet"),
            ([first(2048), frame(8, 2, size=1000)], "payload length is 1000, and the DMA length leaves 1024"),
            ([first(4096), frame(7, 2, size=2048)], "is 2048, and the connection's MTU is 1024"),
            ([first(2048), frame(2, 2, size=1024)], "the opcode is RC SEND_LAST, and after RC WRITE_FIRST"),
            ([frame(0, 1, size=256), frame(2, 2)], "a Last packet should have 1 byte or more"),
            ([frame(4, 1, size=8192)], "the largest MTU is 4096"),
            ([frame(12, 1, size=4)], "the payload length is 4, and for this opcode should be 0"),
            ([frame(10, 1), ack(1, syndrome=0x40)], "the AETH syndrome is 0x40"),
            ([frame(12, 1, rest=bytes(4))], "too short for its headers")]:
        p.write("made", p.ETHERNET, packets)
        check_broken("made", text)
    # What a responder would have refused, and did not, is the capture's doing.
    got = of([frame(10, 1)[:-4] + bytes(4), ack(1), patched(frame(10, 2), 24, bytes(2)), ack(2)])
    same(("healthy", {("icrc", "note"), ("malformed", "note")}), (got["outcome"], kinds(got)))
    same(None, of([frame(10, 1, size=1024)])["capture"]["wrong_icrcs"])


def handshakes():
    def cm(attribute, ids, back=False):
        mad = struct.pack(">BBBBHHQHHIII", 1, 7, 2, 3, 0, 0, 9, attribute, 0, 0, *ids) + bytes(224)
        return frame(0x64, 0, 1, struct.pack(">II", 0x80010000, 1) + mad, back=back)

    asked, replied = cm(0x10, (5, 0)), cm(0x13, (6, 5), back=True)
    got = of([(10**6 * i, packet) for i, packet in enumerate([asked, replied, asked, replied])], snaplen=512)
    same("10.0.0.1 never confirmed its 1 connection, though 10.0.0.2 replied 2 times", got["verdict"][0].split(":")[0])
    got = of([(10**6 * i, packet) for i, packet in enumerate([asked, asked, replied, cm(0x14, (5, 6))])], snaplen=512)
    same(set(), kinds(got))


def other_transports():
    dc = [frame(0x4A, 7, 0x99, bytes(20) + struct.pack(">QII", 0, 0, 8), 8), frame(0x51, 7, 5, bytes(20) + b"\x60\0\0\0", back=True)]
    flow, = of(dc)["flows"]
    same(("DC", 0x99, 1, 8, 1), (flow["transport"], flow["responder"]["qp"], flow["requests"], flow["bytes"], flow["seq_naks"]))
    for reader in ["rdmacap", "print", "-r"], ["with-library", "tcpdump", "-nr"]:
        same([1, 1], [subprocess.check_output([*reader, "made", word]).count(b"\n") for word in ("rdma nak", "rdma op write")])
    flow, = of([dc[0], frame(0x51, 7, 5, bytes(8) + b"\x60\0\0\0", back=True)])["flows"]
    same(1, flow["seq_naks"])
    same(1, subprocess.check_output(["with-library", "tcpdump", "-nr", "made", "rdma nak"]).count(b"\n"))
    flow, = of([frame(0xBC, 1, rest=bytes(24)), frame(0xBD, 2, rest=struct.pack(">IQII", 0, 8, 0, 8), size=8), frame(0xB0, 2, 0x11, back=True)])["flows"]
    same(["atomic", "flush"], sorted(flow["operations"]))
    got = of([frame(10, 1), frame(0x1E, 2), frame(10, 3), ack(3), frame(0xCA, 1), p.ethernet(0x0800, p.ipv4(17, p.udp(4793, bytes(20))))])
    same(("inconclusive", 0, [1, 1, 1]), (got["outcome"], got["capture"]["missed"],
                                          [got["capture"]["traffic"][kind]["packets"] for kind in ("unreadable", "mrc", "ultra_ethernet")]))
    gap = [frame(0x20, 1, 9, size=256), frame(0x22, 3, 9, size=4), frame(0x24, 4, 9)]
    got = of(gap)
    same(("inconclusive", {("loss", "note")}, 1), (got["outcome"], kinds(got), got["flows"][0]["messages"]))
    same({("loss", "warning")}, kinds(of(gap + [packet for i in range(100) for packet in (frame(10, i), ack(i))])))


def estimates():
    """One message in 50 is seen. The PSNs would suggest four times as many as the MSNs count."""
    got = of([packet for i in range(11) for packet in
              (frame(10, 200 * i), frame(17, 200 * i, 0x11, struct.pack(">I", 0x1F000001 + 50 * i), back=True))])
    same(("inconclusive", True), (got["outcome"], 500 <= got["capture"]["estimated"]["messages"] <= 501), got["capture"]["estimated"])



def second_starts():
    """A QP that is used again, and a requester that hears none of its ACKs, begin alike."""
    once = lambda start: [(start + 10 * i, packet) for i, packet in enumerate(p for n in range(9) for p in (frame(10, n), ack(n)))]
    for pause in 10**4, 60 * 10**6:
        got = of(once(0) + once(pause))
        same(("healthy", [9, 9]), (got["outcome"], [flow["messages"] for flow in got["flows"]]))
    flow, = of(once(0) + [(10**5 + i, packet) for i, packet in enumerate(p for n in range(9) for p in (frame(10, n), ack(8)))])["flows"]
    same((9, 9, 1), (flow["messages"], flow["resent"], flow["timeouts"]))
    got = of(once(0) + [(200, frame(10, 9)), (10**6, frame(10, 0, 0x31)), (10**6 + 5, ack(0, 0x32))])
    same(("inconclusive", True), (got["outcome"], "overdue" in got["verdict"][0]))


def filters(*paths):
    """Each finding's two filters select its flow's packets, and no others."""
    count = lambda *command: subprocess.check_output(command, stderr=subprocess.DEVNULL).count(b"\n")
    both_ways = [frame(10, 1), frame(10, 50, 0x11, back=True), ack(1, syndrome=0x60), frame(17, 50, 0x21), frame(10, 1), ack(1), frame(10, 9, 0x77)]
    p.write("tagged", p.ETHERNET, [packet[:12] + b"\x81\0\x60\x05" + packet[12:] for packet in both_ways])
    p.write("native", p.ERF, [p.erf(p.infiniband(p.bth(4, qp, 1), 4, 7), 1800000000 + i) for i, qp in enumerate([5, 6, 5, 5])])
    for path in "tagged", "native", *paths:
        got = report(path)
        finding = got["findings"][0]
        flow = got["flows"][finding["flow"]]
        same([flow["requests"] + flow["responses"]] * 3,
             [count("rdmacap", "print", "-r", path, finding["filter"]), int(subprocess.check_output(["with-library", "tcpdump", "--count", "-r", path, finding["filter"]]).split()[0]),
              count("tshark", "-r", path, "-Y", finding["display_filter"])], path, finding)



def latencies():
    for count in 101, 20001:
        waits = [10 + 1000 * i // (count - 1) for i in range(count)]
        random.Random(1).shuffle(waits)
        got = of([item for i, wait in enumerate(waits) for item in [(2000 * i, frame(10, i)), (2000 * i + wait, ack(i))]])
        for key, truth in [("median", 510), ("p99", 1000), ("max", 1010)]:
            value = got["flows"][0]["ack_latency_us"][key]
            same(True, abs(value - truth) <= truth * 0.01, key, value)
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


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
