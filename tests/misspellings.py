"""mypy checks this file. It reports an `ignore` as unused if it ever lets one of these mistakes pass."""

import replica_solver as rs


def mistakes() -> list[object]:
    return [
        rs.curve(gap=1).error,
        rs.curve().eror,  # type: ignore[attr-defined]
        rs.curve(gpa=1),  # type: ignore[call-arg]
        rs.curve(gap="wide"),  # type: ignore[arg-type]
        rs.curv(),  # type: ignore[attr-defined]
    ]
