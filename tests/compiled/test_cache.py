import os
import subprocess
import sys

PROGRAM = """
from torchres.compiled import load_generated
source = "from torchres.compiled import kernel\\n@kernel\\ndef twice(x):\\n    return 2 * x\\n"
twice = load_generated(source).twice
print(twice(21), sum(twice.stats.cache_hits.values()))
"""


def test_a_damaged_file_in_the_cache_is_rebuilt(tmp_path):
    def run():
        folders = dict.fromkeys(("TORCHRES_CACHE", "NUMBA_CACHE_DIR"), str(tmp_path))
        return subprocess.check_output(
            [sys.executable, "-c", PROGRAM], env=os.environ | folders
        ).split()

    run()
    for pattern, kept in (("*.nbc", 100), ("*.nbi", 0), ("*.py", 60)):
        [path] = tmp_path.rglob(pattern)
        path.write_bytes(path.read_bytes()[:kept])
        assert run()[0] == b"42"
    assert run() == [b"42", b"1"]
