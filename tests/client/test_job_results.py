"""A job's `kind` decides the type of its result, in the client."""

from warmer.schemas import jobs


def test_results_that_look_alike_are_told_apart_by_their_kind():
    ended = {"id": "j", "status": "succeeded", "progress": 1, "attempts": 1, "error": None}
    ended["result"] = {"version": 1, "items": []}
    parsed = [jobs.AnyJob(kind=kind, **ended).root for kind in ("batch", "project_batch")]
    assert [type(job.result) for job in parsed] == [jobs.BatchResult, jobs.ProjectBatchResult]
