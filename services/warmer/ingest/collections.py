"""Routes that create, change and delete collections, and change their features."""

from warmer.http.calls import Call
from warmer.http.routing import router, routes_of
from warmer.schemas.collections import (
    Collection,
    CollectionChange,
    FeatureChange,
    FeatureSwitch,
    FeatureVectors,
    NewCollection,
    NewFeature,
    Tune,
)
from warmer.schemas.items import Written
from warmer.schemas.jobs import Job, MediaJob, SwitchJob, TuneJob

writes, admin = router("Collections", "write"), router("Collections", "admin")
featuring = router("Features", "write")


@writes.post("/collections", status_code=201)
async def create_collection(call: Call, body: NewCollection) -> Collection:
    """A model that the server lacks is downloaded first. Naming one needs scope admin."""
    return await call("slow", call.engine.collections.create, body)


@writes.patch("/collections/{collection}")
async def change_collection(call: Call, collection: str, body: CollectionChange) -> Collection:
    """Turning `location` off removes files' positions. Turning it on again needs scope admin."""
    return await call("writes", call.engine.collections.change, collection, body)


@admin.delete("/collections/{collection}", status_code=204)
async def delete_collection(call: Call, collection: str) -> None:
    """Its items, files, sessions and concepts go with it."""
    await call("writes", call.engine.collections.delete, collection)


@writes.post("/collections/{collection}/tune", status_code=202, response_model=TuneJob)
async def tune_collection(call: Call, collection: str, body: Tune | None = None) -> Job:
    """Learn from its named sessions and concepts, so that later searches need fewer labels."""
    return await call("writes", call.engine.tuner.request, collection)


@writes.delete("/collections/{collection}/tune", status_code=204)
async def undo_tuning(call: Call, collection: str) -> None:
    """Searches rank as if it had never been tuned."""
    await call("writes", call.engine.tuner.undo, collection)


@featuring.post("/collections/{collection}/features", status_code=201)
async def add_feature(call: Call, collection: str, body: NewFeature) -> Collection:
    """It is pending, and plays no part in rankings, until it is filled and switched on."""
    return await call("slow", call.engine.features.add, collection, body)


@featuring.post(
    "/collections/{collection}/features/switch", status_code=202, response_model=SwitchJob
)
async def switch_features(call: Call, collection: str, body: FeatureSwitch) -> Job:
    return await call("writes", call.engine.features.request_switch, collection, body)


@featuring.patch("/collections/{collection}/features/{feature}")
async def change_feature(
    call: Call, collection: str, feature: str, body: FeatureChange
) -> Collection:
    """Add or change the service that encodes sentences for your own vectors."""
    return await call("slow", call.engine.features.change, collection, feature, body)


@featuring.delete("/collections/{collection}/features/{feature}", status_code=204)
async def abandon_feature(call: Call, collection: str, feature: str) -> None:
    """Remove a pending feature. An active one is dropped by a switch."""
    await call("writes", call.engine.features.abandon, collection, feature)


@featuring.post("/collections/{collection}/features/{feature}/vectors")
async def put_feature_vectors(
    call: Call, collection: str, feature: str, body: FeatureVectors
) -> Written:
    """Fill a pending feature with your own vectors."""
    return await call("writes", call.engine.features.put_vectors, collection, feature, body)


@featuring.post(
    "/collections/{collection}/features/{feature}/fill", status_code=202, response_model=MediaJob
)
async def fill_feature(call: Call, collection: str, feature: str) -> Job:
    """Fill a pending feature from the stored media."""
    return await call("writes", call.engine.fills.request, collection, feature)


ROUTES = routes_of(writes, admin, featuring)
