# SPDX-License-Identifier: BSD-3-Clause
"""short-lived.py QPS: a capture in which each QP sends one message, gets its ACK and is gone."""
import struct
import sys

import packets as p

out = sys.stdout.buffer
out.write(struct.pack("<IHHIIII", 0xA1B2C3D4, 2, 4, 0, 0, 128, p.ETHERNET))
send = bytearray(p.ethernet(*p.roce(p.bth(4, 0, 0, b"", bytes(8)))))
ack = bytearray(p.ethernet(*p.roce(p.bth(17, 0, 0, b"\x1f\0\0\1", b""))))
ack[26:30], ack[30:34] = send[30:34], send[26:30]
for qp in range(int(sys.argv[1])):
    for frame in send, ack:
        struct.pack_into(">II", frame, 46, 16 + qp, qp * 7919 & 0xFFFFFF)
        frame[-4:] = p.icrc(b"\xff" * 8 + frame[14:15] + b"\xff" + frame[16:22] + b"\xff" + frame[23:24] + b"\xff\xff"
                            + frame[26:40] + b"\xff\xff", bytes(frame[42:-4]))
        out.write(struct.pack("<IIII", 1800000000, 0, len(frame), len(frame)) + frame)
