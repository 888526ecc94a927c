"""Writes small bigWig files."""

import struct
import zlib


def bigwig_bytes(lengths, sections, *, compress=True):
    """Return a bigWig with a two-level index, of `sections` that are ``(contig, kind, step, span, rows)``.

    Rows are ``(start, end, value)``. Kind 1 stores both edges, 2 only starts, and 3 only the first start.
    """
    names = list(lengths)
    contig_tree = struct.pack("<IIIIQQBBH", 0x78CA8C91, len(names), 32, 8, len(names), 0, 1, 0, len(names))
    for index, name in enumerate(names):
        contig_tree += struct.pack("<32sII", name.encode(), index, lengths[name])
    data_offset = 64 + len(contig_tree)
    data, leaves = struct.pack("<Q", len(sections)), []
    for name, kind, step, span, rows in sections:
        contig, first, last = names.index(name), rows[0][0], rows[-1][1]
        block = struct.pack("<IIIIIBBH", contig, first, last, step, span, kind, 0, len(rows))
        for start, end, value in rows:
            block += struct.pack(f"<{3 - kind}If", *(start, end)[: 3 - kind], value)
        block = zlib.compress(block) if compress else block
        bounds = struct.pack("<4I", contig, first, contig, last)
        leaves.append((bounds, struct.pack("<QQ", data_offset + len(data), len(block))))
        data += block
    index_offset = data_offset + len(data)
    first_leaf = index_offset + 48 + 4 + 24 * len(leaves)
    index = struct.pack("<II40xBBH", 0x2468ACE0, 256, 0, 0, len(leaves))
    index += b"".join(bounds + struct.pack("<Q", first_leaf + 36 * n) for n, (bounds, _) in enumerate(leaves))
    index += b"".join(struct.pack("<BBH", 1, 0, 1) + bounds + place for bounds, place in leaves)
    header = struct.pack("<IHHQQQ20xI8x", 0x888FFC26, 4, 0, 64, data_offset, index_offset, compress << 20)
    return header + contig_tree + data + index
