"""One search through a whole cluster. `make docker-smoke` runs it in the gateway's container."""

import io
import os
import subprocess
import sys
import uuid
from pathlib import Path

import httpx
from PIL import Image

COLOURS = {"red.png": (220, 20, 20), "redder.png": (230, 10, 10), "blue.png": (20, 20, 220)}


def picture(colour: tuple[int, int, int]) -> bytes:
    content = io.BytesIO()
    Image.new("RGB", (64, 64), colour).save(content, "PNG")
    return content.getvalue()


warmer = str(Path(sys.executable).with_name("warmer"))
creation = [warmer, "keys", "create", "--scope", "admin", "--tenant", uuid.uuid4().hex]
http = httpx.Client(
    base_url=f"http://127.0.0.1:{os.environ['WARMER_PORT']}/v1",
    headers={"Authorization": f"Bearer {subprocess.check_output(creation, text=True).strip()}"},
    event_hooks={"response": [httpx.Response.raise_for_status]},
    timeout=90,
    trust_env=False,
)
http.post("/collections", json={"name": "smoke", "preset": "classic"})
files = [("files", (name, picture(colour))) for name, colour in COLOURS.items()]
job = http.post("/collections/smoke/media", files=files).json()
job = http.get(f"/jobs/{job['id']}", params={"wait": 60}).json()
if job["status"] != "succeeded":
    sys.exit(f"The import did not succeed: {job}")
page = http.post("/collections/smoke/search", json={"positive": ["red.png"]}).json()
found = [result["id"] for result in page["results"]]
if found != ["redder.png", "blue.png"]:
    sys.exit(f"The search gave {found}")
print("The search found", ", then ".join(found))
