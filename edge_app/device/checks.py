"""What every check of `doctor` gives."""

from typing import Any, Literal

from pydantic import BaseModel

Status = Literal["pass", "warn", "fail"]


class Check(BaseModel):
    name: str
    status: Status
    found: str
    fix: str = ""
    evidence: Any = None  # the measurements behind it. Never a picture


def judged(name: str, good: object, found: str, fix: str, otherwise: Status = "fail", evidence: object = None) -> Check:
    return Check(
        name=name, status="pass" if good else otherwise, found=found, fix="" if good else fix, evidence=evidence
    )
