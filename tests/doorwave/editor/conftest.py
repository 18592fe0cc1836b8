import threading

import pytest

from doorwave.editor.actions import Editor
from doorwave.editor.server import EditorServer

TWO_ROOMS = """\
# Measured on the third floor.
name = "two rooms"

[noise]
fast_db = 2.5  # from our own phones

[[walls]]  # the outline
points = [[0, 0], [10, 0], [10, 6], [0, 6], [0, 0]]
material = "concrete"

[[walls]]  # the partition
points = [[5, 0], [5, 6]]
material = "metal"

[[doors]]
name = "middle"
points = [[5, 2.5], [5, 3.5]]
open_seconds = 60  # it has a spring

[[access_points]]
name = "west"
position = [2, 3, 2]
"""


@pytest.fixture
def plan(tmp_path):
    (tmp_path / "plan.toml").write_text(TWO_ROOMS)
    return tmp_path / "plan.toml"


@pytest.fixture
def serve():
    servers = []

    def start(source, output=None, scale=None, survey=None):
        servers.append(server := EditorServer(Editor(source, output, scale, survey)))
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        return server

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()
