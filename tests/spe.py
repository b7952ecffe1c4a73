# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Writes Arm SPE packets, and recordings of them as `perf record` lays them out."""
import struct

from perfdata import Event, file_form, record, string, words

NEOVERSE_N1, NEOVERSE_V2, AMPERE_ONE, HIP12, UNKNOWN_CPU = (
    0x413fd0c1, 0x410fd4f0, 0xc00fac40, 0x480fd060, 0x510f0010)
LOAD, STORE, ATOMIC, EXCLUSIVE, ACQUIRE = 0, 1, 0x06, 0x0a, 0x12
(RETIRED, L1_ACCESS, L1_REFILL, TLB_ACCESS, TLB_WALK, LLC_ACCESS, LLC_MISS, REMOTE, L2_ACCESS,
 L2_MISS, MODIFIED, FETCHED, SNOOPED) = (
    1 << bit for bit in (1, 2, 3, 4, 5, 8, 9, 10, 19, 20, 21, 22, 23))
TRUNCATED, PARTIAL, COLLISION = 1, 4, 8
PMU_TYPE = 9
# A counter of 25 MHz and 56 bits.
SHIFT, MULT, ZERO, EPOCH, MASK = 21, 40 << 21, 5000, 1000, 2**56 - 1


def packet(header, payload):
    return bytes([header]) + payload.to_bytes(1 << (header >> 4 & 3), "little")


def operation(ip=0x1100, address=0x5000, op=LOAD, events=RETIRED, source=None, latency=40, tid=7,
              ticks=2000, level=0, kind=0x49):
    """One record. None leaves a packet out."""
    packets = [(0xb0, ip & MASK | level << 61 | 1 << 63), (0x65, tid), (kind, op),
               (0x62 if events >> 16 else 0x52, events), (0x99, 3), (0x98, latency),
               (0xb2, address), (0x9a, 1), (0x53, source), (0x71, ticks)]
    return b"".join(packet(*pair) for pair in packets if pair[1] is not None) + (
        b"\1" if ticks is None else b"")


def nanoseconds(ticks):
    return ZERO + (ticks * MULT >> SHIFT)


class Recording:
    """Add to .records, in which each CPU's data goes through trace()."""

    def __init__(self, midrs, version=2, **attr):
        self.midrs = midrs
        self.event = Event(**{"name": "arm_spe_0/ts_enable=1/", "type": PMU_TYPE, "period": 4096,
                              "fields": "identifier ip tid time cpu addr weight data_src", **attr})
        self.offsets = {}
        info = words(PMU_TYPE, 1) if version == 1 else words(2, 4, PMU_TYPE, len(midrs)) + b"".join(
            words(0x1010101010101010, cpu, 4, midr, PMU_TYPE, 256, 2**64 - 1)
            for cpu, midr in enumerate(midrs))
        self.records = [record(79, words(SHIFT, MULT, ZERO, EPOCH, MASK, 0x0101)),
                        record(70, words(4) + info)]
        self.features = {6: string("aarch64"), 7: struct.pack("<II", len(midrs), len(midrs)),
                         9: string(f"{midrs[0]:#018x}")}

    def trace(self, data, cpu=0, flags=0, tid=-1, time=1):
        offset = self.offsets.get(cpu, 0)
        self.offsets[cpu] = offset + len(data)
        self.records.append(self.event.other(11, words(offset, len(data), flags), cpu=max(cpu, 0),
                                             time=time))
        data += bytes(-len(data) % 8)
        header = struct.pack("<3Q3iI", len(data), offset, 0, max(cpu, 0), tid, cpu, 0)
        self.records.append(record(71, header) + data)

    def thread(self, pid, tid, name, time=0):
        body = struct.pack("<II", pid, tid) + name.encode().ljust(16, b"\0")
        self.records.append(self.event.other(3, body, time=time))

    def bytes(self, form=file_form):
        return form([self.event], self.records, self.features)
