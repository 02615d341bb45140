"""wrappings.py COMMAND ARGUMENT...: the same packets in other link types and inside tunnels."""
import random
import struct
import sys

import packets as p

X, Y = 91, 92


def read(path):
    data, at = open(path, "rb").read(), 24
    while at < len(data):
        seconds, micro, size, _ = struct.unpack_from("<4I", data, at)
        yield (seconds - 1800000000) * 10**6 + micro, data[at + 16:at + 16 + size]
        at += 16 + size


def over_ip(protocol, payload):
    return p.ethernet(0x0800, p.ipv4(protocol, payload, X, Y))


def over_udp(port, payload):
    return over_ip(17, p.udp(port, payload))


def kind_of(frame):
    return frame[12:14]


def segments(protocol, payload):
    return p.ethernet(0x86DD, p.ipv6(43, struct.pack(">BBBBBBHQQ", protocol, 2, 4, 0, 0, 0, 0, 0xFD00 << 48, Y)
                                     + payload, X, Y))


def inner_protocol(frame):
    return 4 if kind_of(frame) == b"\x08\0" else 41


def is_ip(frame):
    return kind_of(frame) in (b"\x08\0", b"\x86\xdd")


LABELS = struct.pack(">II", 7 << 12 | 64, 9 << 12 | 0x100 | 64)
VXLAN = struct.pack(">II", 8 << 24, 42 << 8)

# Each takes an Ethernet frame and gives one. Those of the second kind need an IP packet in it.
OF_FRAMES = {
    "gretap": lambda f: over_ip(47, struct.pack(">HHI", 0x2000, 0x6558, 5) + f),
    "erspan": lambda f: p.ethernet(0x0800, p.mirrored(f, "erspan2")),
    "vxlan": lambda f: over_udp(4789, VXLAN + f),
    "vxlan-8472": lambda f: over_udp(8472, VXLAN + f),
    "geneve": lambda f: over_udp(6081, struct.pack(">BBHIHBBI", 2, 0, 0x6558, 7 << 8, 0xFFFF, 1, 1, 0) + f),
    "srv6-ethernet": lambda f: segments(143, f),
    "pseudowire": lambda f: p.ethernet(0x8847, struct.pack(">II", 8 << 12 | 0x100 | 64, 0) + f),
    "tzsp": lambda f: over_udp(37008, bytes([1, 0, 0, 1, 0, 41, 2, 0, 60, 1]) + f),
    "vn-tag": lambda f: f[:12] + struct.pack(">HI", 0x8926, 0x00010002) + f[12:],
    "arista-64": lambda f: f[:12] + struct.pack(">HHHQ", 0xD28B, 1, 0x10, 5) + f[12:],
    "arista-48": lambda f: f[:12] + struct.pack(">HHHHI", 0xD28B, 1, 0x20, 5, 6) + f[12:],
}
OF_PACKETS = {
    "gre": lambda f: over_ip(47, b"\0\0" + f[12:]),
    "ip": lambda f: over_ip(inner_protocol(f), f[14:]),
    "ip-in-6": lambda f: p.ethernet(0x86DD, p.ipv6(inner_protocol(f), f[14:], X, Y)),
    "geneve-ip": lambda f: over_udp(6081, b"\0\0" + kind_of(f) + bytes(4) + f[14:]),
    "srv6": lambda f: segments(inner_protocol(f), f[14:]),
    "mpls": lambda f: p.ethernet(0x8847, LABELS + f[14:]),
    "mpls-udp": lambda f: over_udp(6635, LABELS + f[14:]),
}
WRAPPINGS = OF_FRAMES | OF_PACKETS


def nested(frame, dice):
    for _ in range(dice.randint(1, 4)):
        frame = dice.choice(list((WRAPPINGS if is_ip(frame) else OF_FRAMES).values()))(frame)
    return frame


def erf_ethernet(time, frame):
    stamp = (1800000000 + time // 10**6 << 32) + (time % 10**6 << 32) // 10**6
    return struct.pack("<Q", stamp) + struct.pack(">BBHHHH", 2, 4, 18 + len(frame), 0, len(frame), 0) + frame


def nflog(frame):
    return (bytes([2, 0, 0, 0]) + struct.pack("<HH3sx", 7, 10, b"in") + struct.pack("<HH", len(frame) - 10, 9)
            + frame[14:] + bytes(-len(frame[14:]) % 4))


def forms(path):
    """Writes a capture as `clean`, and again in every other form."""
    timed, dice = list(read(path)), random.Random(1)
    timed = [(time - timed[0][0], frame) for time, frame in timed]
    save = lambda name, link, change: p.write(name, link, [(time, change(frame)) for time, frame in timed])
    save("clean", 1, lambda f: f)
    for name, wrap in WRAPPINGS.items():
        save("tunnel-" + name, 1, wrap)
    save("tunnel-nested", 1, lambda f: nested(f, dice))
    for name, link, head in ("raw", 101, b""), ("ipv4", 228, b""), ("null", 0, b"\2\0\0\0"), ("loop", 108, b"\0\0\0\2"):
        save("link-" + name, link, lambda f: head + f[14:])
    save("link-nflog", 239, nflog)
    p.write("link-erf", p.ERF, [(time, erf_ethernet(time, frame)) for time, frame in timed])
    save("link-switch-cut", 1, lambda f: f[:128])
    save("tunnel-switch-cut", 1, lambda f: WRAPPINGS["gretap"](f)[:170])
    save("unknown", 9, lambda f: f)


def fragments(port, payload):
    datagram = p.udp(port, payload)
    pieces = [p.ipv4(17, piece, X, Y) for piece in (datagram[:16], datagram[16:])]
    return [p.ethernet(0x0800, piece[:6] + struct.pack(">H", flags) + piece[8:])
            for piece, flags in zip(pieces, (0x2000, 2))]


def audits():
    """In each of these 10.0.0.1 and 10.0.0.2 first talk to a third host."""
    dice = random.Random(2)
    chat = [p.ethernet(0x0800, p.ipv4(17, p.udp(53, bytes(200)), 1 + i % 2, 254)) for i in range(12)]
    write = p.ethernet(*p.roce(p.bth(10, 0x22, 5, struct.pack(">QII", 0, 0, 64), bytes(64))))
    p.write("talk", 1, chat[:5] + [write] + chat[5:])
    p.write("quiet", 1, chat + fragments(53, bytes(40)) + [
        p.ethernet(0x88CC, bytes(46)), p.ethernet(38, b"\x42\x42\x03" + bytes(35)), over_ip(112, bytes(20)),
        over_ip(6, struct.pack(">HHIIBBHHH", 22, 40000, 0, 0, 0x50, 0x10, 0, 0, 0))])
    p.write("wrapped", 1, chat + [wrap(write) for wrap in WRAPPINGS.values()] + [nested(write, dice) for _ in range(300)])
    p.write("ends", 1, [p.ethernet(0x0800, p.ipv4(1, bytes(8), host, 254)) for host in (X, Y)] + [WRAPPINGS["erspan"](write)])
    deep = write
    for _ in range(9):
        deep = WRAPPINGS["vxlan"](deep)
    for name, frames in {"esp": [over_ip(50, write)], "macsec": [p.ethernet(0x88E5, write)], "deep": [deep],
                         "protocol": [over_ip(253, write)], "wireguard": [over_udp(51820, write)],
                         "gre": [over_ip(47, b"\0\0\x89\x49" + write)], "fragments": fragments(4789, VXLAN + write),
                         "later": fragments(4789, VXLAN + write)[1:], "mpls": [p.ethernet(0x8847, LABELS + write)],
                         "snap": [p.ethernet(150, b"\xaa\xaa\3\0\0\0" + write[12:])]}.items():
        p.write("hidden-" + name, 1, chat + frames)


def long_talk():
    """The violation lies further back than a small flight recorder reaches."""
    frames = [frame for _, frame in read("talk")]
    p.write("talk", 1, frames + frames[:4] * 500 + [over_udp(53, bytes(57))])


def old_recording(path, port, name):
    """As version 1 of the format has it."""
    def block(kind, body, *options):
        body += bytes(-len(body) % 4)
        for code, value in options:
            body += struct.pack("<HH", code, len(value)) + value + bytes(-len(value) % 4)
        return struct.pack("<II", kind, len(body) + 12) + body + struct.pack("<I", len(body) + 12)

    frames = [frame for _, frame in read(path)]
    open(name, "wb").write(
        block(0x0A0D0D0A, struct.pack("<IHHq", 0x1A2B3C4D, 1, 0, -1), (1, b"host: old"), (4, b"rdmacap 0.1.0"))
        + block(1, struct.pack("<HHI", 1, 0, 65535), (2, port.encode()))
        + b"".join(block(6, struct.pack("<5I", 0, 1, i, len(f), len(f)) + f) for i, f in enumerate(frames))
        + block(5, bytes(12), (1, b"link changes: 0"), (2, struct.pack("<II", 1, 0)), (3, struct.pack("<II", 1, 99)),
                (5, bytes(8)), (7, bytes(8)), (8, struct.pack("<Q", len(frames)))))



globals()[sys.argv[1]](*sys.argv[2:])
