from tests.client.conftest import folder, key, relay, run, tenant, warmer

__all__ = ["folder", "key", "relay", "run", "tenant", "warmer"]
