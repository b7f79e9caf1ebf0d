"""How each class of a project stands, and which classes are taken for each other."""

from dataclasses import dataclass

import numpy as np

from warmer.engine.outcomes.advice import advise
from warmer.engine.outcomes.verdicts import decided_view, project_verdicts
from warmer.engine.projects.joint_recipes import fit_here
from warmer.engine.projects.opening import OpenProject
from warmer.engine.sessions.log import SessionLog
from warmer.schemas.keys import Caller
from warmer.schemas.projects import ClassProgress, Confusion, ProjectProgress


def _confused(project: OpenProject) -> list[Confusion]:
    if not project.sheet.keys:
        return []
    names, (_, model) = project.names, fit_here(project)
    counts, sizes = model.confusion(), (model.matches == 1).sum(axis=0).tolist()
    found = [
        Confusion(actual=names[a], taken_for=names[b], count=int(counts[a, b]), out_of=sizes[a])
        for a, b in np.argwhere(counts).tolist()
    ]
    return sorted(found, key=lambda each: -each.count)


@dataclass(frozen=True)
class ProjectAssessor:
    log: SessionLog

    def assess(self, caller: Caller, project_id: str) -> ProjectProgress:
        project, classes = OpenProject.of(self.log, caller, project_id), {}
        verdicts = project_verdicts(self.log.catalog, project.stored)
        for member in project.classes:
            view = project.view(member)
            progress = advise(view, decided_view(view, verdicts[member.number]))
            classes[member.name] = ClassProgress(session=member.session_id, **dict(progress))
        answered = int(project.sheet.is_answered.sum())
        return ProjectProgress(answered=answered, classes=classes, confused=_confused(project))
