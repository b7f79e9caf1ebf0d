"""The account of skipped tests with which a run ends."""

from collections import Counter

_CONDA = 'micromamba create -y -p "$PWD/.tools" -c conda-forge'
_TOOLS = f"{_CONDA} nodejs seaweedfs docker-compose kubernetes-helm geckodriver"
# By how a skip's reason begins: what is missing, and how to get it.
_MISSING = {
    "initdb ": ("PostgreSQL", "apt-get install postgresql"),
    "pgvector ": ("pgvector", f"{_CONDA.replace('.tools', '.tools/pgvector')} postgresql pgvector"),
    "redis-server ": ("Redis", "apt-get install redis-server"),
    "weed ": ("SeaweedFS, so the cluster's other tests keep blobs in a folder", _TOOLS),
    "docker-compose ": ("Docker Compose", _TOOLS),
    "helm ": ("Helm", _TOOLS),
    "geckodriver ": ("geckodriver", _TOOLS),
    "chromium": ("Chromium", "apt-get install chromium-headless-shell"),
    "firefox": ("Firefox", "apt-get install firefox-esr"),
    "openssl ": ("OpenSSL", "apt-get install openssl"),
    "The models extra ": ("PyTorch and transformers", "make models"),
}


def _explained(reason):
    for start, (what, command) in _MISSING.items():
        if reason.startswith(start):
            return f"for want of {what}. To run them:\n        {command}"
    return f"because {reason}."


def account(reasons):
    """Takes the reason of each skipped test."""
    if not reasons:
        return "No test was skipped."
    counts = Counter(_explained(each.removeprefix("Skipped: ")) for each in reasons)
    lines = [f"{count:>5} {why}" for why, count in counts.most_common()]
    return "\n".join(["Tests that were skipped:", *lines])
