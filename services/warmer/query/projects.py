"""Routes of projects, in which several classes are taught together."""

from warmer.http.calls import Call
from warmer.http.routing import Limit, router, routes_of
from warmer.query.sessions import Released
from warmer.schemas.jobs import ExportJob, Job, ProjectBatchJob
from warmer.schemas.projects import (
    Answered,
    Answers,
    NewClasses,
    NewProject,
    NewProjectBatch,
    NewProjectExport,
    Project,
    ProjectDisagreements,
    ProjectProgress,
    Projects,
    ProjectSettings,
    UndoAnswers,
)

api = router("Projects", "search")
PROJECT = "/projects/{project}"


@api.post("/collections/{collection}/projects", status_code=201)
async def create_project(call: Call, collection: str, body: NewProject) -> Project:
    """Each class gets a session."""
    return await call("slow", call.engine.projects.create, collection, body)


@api.get("/collections/{collection}/projects")
async def list_projects(call: Call, collection: str) -> Projects:
    """Newest first."""
    return await call("quick", call.engine.projects.list_all, collection)


@api.get(PROJECT)
async def get_project(call: Call, project: str) -> Project:
    return await call("quick", call.engine.projects.get, project)


@api.patch(PROJECT)
async def change_project(call: Call, project: str, body: ProjectSettings) -> Project:
    return await call("slow", call.engine.projects.change, project, body)


@api.delete(PROJECT, status_code=204)
async def delete_project(call: Call, project: str) -> None:
    """With the sessions of its classes. To remove one class, delete its session."""
    await call("slow", call.engine.projects.delete, project)


@api.post(f"{PROJECT}/classes")
async def add_classes(call: Call, project: str, body: NewClasses) -> Project:
    return await call("slow", call.engine.projects.add_classes, project, body)


@api.post(f"{PROJECT}/batches", status_code=202, response_model=ProjectBatchJob)
async def request_project_batch(
    call: Call, project: str, body: NewProjectBatch | None = None
) -> Job:
    """Ask for the items whose answers would teach the classes most."""
    return await call(
        "rounds", call.engine.project_batches.request, project, body or NewProjectBatch()
    )


@api.delete(f"{PROJECT}/reservations", status_code=204)
async def release_project_batches(call: Call, project: str, ids: Released = None) -> None:
    await call("quick", call.engine.project_batches.release, project, ids)


@api.post(f"{PROJECT}/labels")
async def answer_project(call: Call, project: str, body: Answers) -> Answered:
    """Every class's labels follow from the answers."""
    return await call("rounds", call.engine.project_answers.give, project, body)


@api.post(f"{PROJECT}/undo")
async def undo_answers(call: Call, project: str, body: UndoAnswers | None = None) -> Answered:
    return await call("rounds", call.engine.project_answers.undo, project, body or UndoAnswers())


@api.get(f"{PROJECT}/disagreements")
async def list_project_disagreements(
    call: Call, project: str, limit: Limit = 100
) -> ProjectDisagreements:
    return await call("slow", call.engine.project_answers.disagreements, project, limit)


@api.get(f"{PROJECT}/progress")
async def get_project_progress(call: Call, project: str) -> ProjectProgress:
    """Each class's progress, and which classes are taken for each other."""
    return await call("slow", call.engine.project_assessor.assess, project)


@api.post(f"{PROJECT}/exports", status_code=202, response_model=ExportJob)
async def request_project_export(
    call: Call, project: str, body: NewProjectExport | None = None
) -> Job:
    """One table with each item's class and its probability."""
    return await call(
        "slow", call.engine.project_exports.request, project, body or NewProjectExport()
    )


ROUTES = routes_of(api)
