"""Runs every speed benchmark and prints its tables. Use a quiet machine; it takes about 15 minutes.

The peers pin old libraries, so they live in an environment of their own:

    python -m venv peers && peers/bin/pip install -r benchmarks/peers.txt
    python benchmarks/all.py --peer-python peers/bin/python
"""

import argparse
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent
WITH_PEERS = ["live/hop", "readers", "reading", "summaries"]
ALONE = [
    "live/pipeline",
    "live/replay",
    "commands",
    "growth",
    "classify",
    "saliency",
    "outputs",
    "dashboard",
]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--peer-python", help="without it, peers that are missing are left out")
    parser.add_argument("--eyetrax-python", help="see webcam_peer.py")
    arguments = parser.parse_args()
    peers = dict.fromkeys(WITH_PEERS, arguments.peer_python) | {"webcam": arguments.eyetrax_python}
    failed = []
    for name in (*peers, *ALONE):
        print(f"\n## benchmarks/{name}.py", flush=True)
        options = ["--peer-python", peers[name]] if peers.get(name) else []
        if subprocess.call([sys.executable, HERE / f"{name}.py", *options]):
            failed.append(name)
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
