"""Times the two large exports beside their floor: compressing the same bytes at the same level.

Name a run of cells to time that in place of 1,000 simulated cells.
Needs bgzip built with libdeflate, GNU time, and 10 GB of disk.
"""

import gzip
import shlex
import shutil
import subprocess
import sys
import tempfile
import zlib
from pathlib import Path

import h5py
import inputs
from timing import depthcall, print_row, side_by_side


def cnbins_bytes(export: Path, plain: Path) -> None:
    with gzip.open(export) as source, plain.open("wb") as target:
        shutil.copyfileobj(source, target)


def tenx_bytes(export: Path, plain: Path) -> None:
    """The text files, and each chunk of the HDF5 as it was shuffled for its compressor."""
    with h5py.File(export / "cnv_data.h5") as file, plain.open("wb") as target:

        def copy(_name: str, item: object) -> None:
            if isinstance(item, h5py.Dataset) and item.compression:
                for chunk in item.iter_chunks():
                    _, packed = item.id.read_direct_chunk([part.start for part in chunk])
                    target.write(zlib.decompress(packed))

        file.visititems(copy)
        target.writelines(text.read_bytes() for text in export.iterdir() if text.suffix != ".h5")


def main(scratch: Path) -> None:
    run = Path(sys.argv[1]).resolve() if sys.argv[1:] else scratch / "run"
    if not sys.argv[1:]:
        subprocess.run(
            depthcall("cells", inputs.counts(1000), "-o", run, "--no-report"), shell=True, check=True
        )
    print_row("Export", "Bytes", "depthcall", "`bgzip -l1 -@2`", "Ratio", "Ratio of CPU time")
    print_row(*["---"] * 6)
    for format, name, unpack in (("cnbins", "bins.csv.gz", cnbins_bytes), ("tenx", "outs", tenx_bytes)):
        arguments, plain = ("export", run, "--format", format, "-o"), scratch / "plain"
        subprocess.run(depthcall(*arguments, scratch / name), shell=True, check=True)
        unpack(scratch / name, plain)
        bgzip = shlex.join(["sh", "-c", f"bgzip -l1 -@2 -c {shlex.quote(str(plain))} > packed"])
        ours, floor = side_by_side(depthcall(*arguments, name), bgzip)
        ratios = f"{ours.seconds / floor.seconds:.2f}x", f"{ours.cpu_seconds / floor.cpu_seconds:.2f}x"
        print_row(
            f"`{format}`", f"{plain.stat().st_size / 1e9:.1f} GB", ours, f"{floor.seconds:.2f} s", *ratios
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
