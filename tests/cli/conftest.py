from tests.client.conftest import folder, key, relay, run, warmer

__all__ = ["folder", "key", "relay", "run", "warmer"]
