"""Routes about webhooks."""

from warmer.http.calls import Call
from warmer.http.routing import Cursor, Limit, router, routes_of
from warmer.schemas.webhooks import CreatedWebhook, FailedDeliveries, NewWebhook, Webhooks

api = router("Webhooks", "admin")


@api.post("/webhooks", status_code=201)
async def create_webhook(call: Call, body: NewWebhook) -> CreatedWebhook:
    """It is called with the tenant's events from now on. The operator must allow its host."""
    return await call("quick", call.engine.webhooks.create, body)


@api.get("/webhooks")
async def list_webhooks(call: Call) -> Webhooks:
    return await call("quick", call.engine.webhooks.list_all)


@api.delete("/webhooks/{webhook}", status_code=204)
async def delete_webhook(call: Call, webhook: str) -> None:
    """The events that still wait for it are dropped."""
    await call("quick", call.engine.webhooks.delete, webhook)


@api.get("/webhooks/{webhook}/failures")
async def list_webhook_failures(
    call: Call, webhook: str, limit: Limit = 100, cursor: Cursor = None
) -> FailedDeliveries:
    """The events whose last attempt has failed, newest first."""
    return await call("slow", call.engine.webhooks.failures, webhook, limit, cursor)


ROUTES = routes_of(api)
