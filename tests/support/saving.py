"""Ways in which users save and copy files. Each changes one file."""

import gzip


def gzipped(path):
    path.with_name(path.name + ".gz").write_bytes(gzip.compress(path.read_bytes()))
    path.unlink()


def through_windows(path):
    if not {"data", "FRAMEWORK"} & set(path.parts[-2:]) or "_dic" in path.name or path.suffix == ".done":
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\r\n", b"\n").replace(b"\n", b"\r\n"))


def through_macos(path):
    path.with_name("._" + path.name).write_bytes(b"\0\5\26\7")
    path.with_name(".DS_Store").write_bytes(b"\0\0\0\1Bud1")


def without_done_files(path):
    if path.suffix == ".done":
        path.unlink()


WAYS = [gzipped, through_windows, through_macos, without_done_files]


def moved(capture, folder, way):
    """Moves a capture into folder, under a name that a user gave it, and saves each of its files in that way."""
    capture = capture.rename(folder / "我的 采集 (1)")
    for path in [path for path in capture.rglob("*") if path.is_file()]:
        way(path)
    return capture
