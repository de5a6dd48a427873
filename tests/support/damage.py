"""Seeded corruption of a capture's files."""

import os
import random


def files_of(folder):
    return sorted(path for path in folder.rglob("*") if path.is_file() and path.suffix != ".done")


def corrupt(data, rng):
    data = bytearray(data)
    for _ in range(rng.choice([1, 3, 20])):
        at, size = rng.randrange(len(data)), rng.choice([1, 1, 2, 4, 8])
        other = rng.randrange(len(data))
        choices = [rng.randbytes(size), b"\xff" * size, bytes(size), b"9" * size, data[other : other + size]]
        data[at : at + size] = rng.choice(choices)
    return data


def corruptions(folder):
    """Corrupts a few files for each round of the caller's loop, and restores them after it."""
    paths = [path for path in files_of(folder) if path.stat().st_size]
    for seed in range(int(os.environ.get("ANYPROF_FUZZ_ROUNDS", 60))):
        rng = random.Random(seed)
        originals = {path: path.read_bytes() for path in rng.sample(paths, min(3, len(paths)))}
        for path, data in originals.items():
            path.write_bytes(corrupt(data, rng))

        print("seed", seed)
        yield
        for path, data in originals.items():
            path.write_bytes(data)
