"""Reads the Perfetto form of `megascale_stats`."""

import gzip
import struct

from hlo_proto import fields


def wire_fields(data):
    """A protobuf message as lists of values by number. A fixed64 comes as its bytes."""
    by_number = {}
    for number, value, _ in fields(data):
        by_number.setdefault(number, []).append(value)
    return by_number


def perfetto_meaning(packed):
    """A Perfetto trace's packets, with text in place of interned ids, and flows numbered as they first appear."""
    texts, flows, packets = {}, {}, []

    def flow(number):
        return flows.setdefault(number, len(flows))

    def real(bits):
        return struct.unpack("<d", bits)[0]

    def value(note, is_flow):
        if 12 in note:
            return [value(wire_fields(item), is_flow) for item in note[12]]
        if 4 in note:
            return flow(note[4][0]) if is_flow else note[4][0]
        if 3 in note:
            return {"unsigned": note[3][0]}
        return real(note[5][0]) if 5 in note else texts[29, note[17][0]]

    for packet in map(wire_fields, wire_fields(gzip.decompress(packed)).get(1, [])):
        for kind, entries in wire_fields(packet.get(12, [b""])[0]).items():
            texts |= {(kind, entry[1][0]): entry[2][0].decode() for entry in map(wire_fields, entries)}
        shown = {"time": packet.get(8), "sequence": packet[10], "flags": packet[13]}
        if 60 in packet:
            shown["track"] = repr(sorted(wire_fields(packet[60][0]).items()))
        for event in map(wire_fields, packet.get(11, [])):
            shown |= {"track": event[11], "type": event[9], "name": [texts[2, name] for name in event.get(10, [])]}
            shown["flows"] = [flow(int.from_bytes(number, "little")) for number in event.get(47, [])]
            shown["counter"] = event.get(30, []) + [real(bits) for bits in event.get(44, [])]
            notes = {texts[3, note[1][0]]: note for note in map(wire_fields, event.get(4, []))}
            shown["args"] = {name: value(notes[name], name.startswith("flow_")) for name in sorted(notes)}
        packets.append(shown)
    return packets
