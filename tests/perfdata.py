# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Writes perf.data, for what no machine without a PMU can record."""
import struct

FIELDS = {name: 1 << bit for bit, name in enumerate(
    "ip tid time addr read callchain id cpu period stream_id raw branches regs_user stack_user "
    "weight data_src identifier transaction regs_intr phys_addr aux cgroup page_size "
    "code_page_size weight_struct".split())}
SAMPLE_ORDER = ("identifier ip tid time addr id stream_id cpu period read callchain raw branches "
                "regs_user stack_user weight weight_struct data_src transaction regs_intr "
                "phys_addr cgroup page_size code_page_size aux").split()
TRAILER_ORDER = "tid time id stream_id cpu identifier".split()
KERNEL, USER = 1, 2
CONTEXT_KERNEL, CONTEXT_USER, CONTEXT_DEFERRED = 2**64 - 128, 2**64 - 512, 2**64 - 640
SAMPLE_ID_ALL = 1 << 18
L1_LOAD, RAM_LOAD = 2 | 1 << 33, 2 | 13 << 33
POISON = 0x7a7a7a7a7a7a7a7a


def words(*values):
    return struct.pack(f"<{len(values)}Q", *values)


def padded(text):
    """Bytes that are no UTF-8 are written as Python writes them in file names."""
    raw = text.encode(errors="surrogateescape") + b"\0"
    return raw + bytes(-len(raw) % 8)


def string(text):
    return struct.pack("<I", len(padded(text))) + padded(text)


def record(kind, body=b"", misc=0):
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


ROUND = record(68)


class Event:
    def __init__(self, name="cycles", fields="ip tid time period", id=1, type=0, config=0,
                 period=1, read_format=0, flags=SAMPLE_ID_ALL, branch_type=0, size=128):
        self.name, self.fields, self.id = name, fields.split(), id
        attr = struct.pack("<II5Q", type, size, config, period,
                           sum(FIELDS[field] for field in self.fields), read_format, flags)
        attr += words(0, 0, 0, branch_type, 0b1011, 0, 0b11)  # three user registers, two others
        self.attr = attr.ljust(size, b"\0")[:size]
        self.has_trailer = flags & SAMPLE_ID_ALL

    def pack(self, order, pid=7, **values):
        """A field that is not given gets a value that would show if it were taken for another."""
        values = {"identifier": self.id, "id": self.id, "time": 1, "period": 1, "cpu": 0,
                  "tid": pid | pid << 32, **values}
        parts = (values.get(field, POISON) for field in order if field in self.fields)
        return b"".join(part if isinstance(part, bytes) else words(part) for part in parts)

    def sample(self, misc=USER, **values):
        return record(9, self.pack(SAMPLE_ORDER, **{"ip": 0x1100, **values}), misc)

    def other(self, kind, body, misc=USER, **values):
        trailer = self.pack(TRAILER_ORDER, **values) if self.has_trailer else b""
        return record(kind, body + trailer, misc)

    def comm(self, name, pid=7, time=0, exec=False):
        return self.other(3, struct.pack("<II", pid, pid) + padded(name), exec << 13, time=time)

    def mmap(self, path, start=0x1000, size=0x1000, pid=7, time=0):
        body = struct.pack("<II3Q", pid, pid, start, size, 0) + padded(path)
        return self.other(1, body, time=time)

    def fork(self, pid, parent, time):
        return self.other(7, struct.pack("<4IQ", pid, parent, pid, parent, time), time=time)

    def exit(self, pid, time):
        return self.other(4, struct.pack("<4IQ", pid, 1, pid, 1, time), time=time)

    def user_frames(self, cookie, *frames):
        return self.other(22, words(cookie, len(frames), *frames))


def tracing_data(systems):
    """perf's copy of tracefs, from {system: {name: id}}."""
    def sized(text):
        return words(len(padded(text))) + padded(text)

    def ended(text):
        return padded(text).rstrip(b"\0") + b"\0"

    def formats(ids):
        return struct.pack("<I", len(ids)) + b"".join(
            sized(f"name: {name}\nID: {id}\nformat:\n" + "\tfield:int pid;\n" * 50)
            for name, id in ids.items())

    others = {system: ids for system, ids in systems.items() if system != "ftrace"}
    data = b"".join([b"\x17\x08Dtracing0.6\0", struct.pack("<BBI", 0, 8, 4096),
                     ended("header_page"), sized("page"), ended("header_event"), sized("event"),
                     formats(systems.get("ftrace", {})), struct.pack("<I", len(others)),
                     *(ended(system) + formats(ids) for system, ids in others.items())])
    return data + bytes(16 - len(data) % 8)


def event_names(events):
    return struct.pack("<II", len(events), len(events[0].attr)) + b"".join(
        event.attr + struct.pack("<I", 1) + string(event.name) + words(event.id)
        for event in events)


def file_form(events, records, features=None):
    features = dict(sorted({12: event_names(events), **(features or {})}.items()))
    data = b"".join(records)
    attrs = b"".join(event.attr + words(104 + 8 * i, 8) for i, event in enumerate(events))
    attrs_at = 104 + 8 * len(events)
    at = attrs_at + len(attrs) + len(data) + 16 * len(features)
    table = b""
    for body in features.values():
        table += words(at, len(body))
        at += len(body)
    header = words(104, len(attrs) // len(events), attrs_at, len(attrs), attrs_at + len(attrs),
                   len(data), 0, 0, sum(1 << bit for bit in features), 0, 0, 0)
    return b"".join([b"PERFILE2", header, words(*(event.id for event in events)), attrs, data,
                     table, *features.values()])


def pipe_form(events, records, features=None):
    head = [record(64, event.attr + words(event.id)) for event in events]
    head += [record(66, words(len(body))) + body if bit == 1 else record(80, words(bit) + body)
             for bit, body in (features or {}).items()]
    head += [record(78, words(2, event.id) + padded(event.name)) for event in events]
    return b"".join([b"PERFILE2", words(16), *head, *records])


def compressed(records, kind, piece=999):
    """One endless zstd frame of stored blocks, cut into records without regard to either."""
    data = b"".join(records)
    blocks = (data[at:at + 700] for at in range(0, len(data), 700))
    frame = b"\x28\xb5\x2f\xfd\x00\x38" + b"".join(
        (len(block) << 3).to_bytes(3, "little") + block for block in blocks)
    for at in range(0, len(frame), piece):
        part = frame[at:at + piece]
        yield record(kind, part if kind == 81 else words(len(part)) + part + bytes(-len(part) % 8))
        yield ROUND
