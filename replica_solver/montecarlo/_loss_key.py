"""How a store's key names a loss. One that its name does not determine goes by what it computes."""

from typing import Any

from replica_solver.model._loss import Loss

# What a store's key says of these losses besides their names, as long as they have these fingerprints
_RELEASED: dict[tuple[str, str], dict[str, Any]] = {
    ("hard", "8f4b5c92f828adb2"): {"C": None},
    ("hinge", "a815832129553254"): {},
    ("squared-hinge", "5c3d95325e997bab"): {},
    ("square", "bbf50b3823929b4a"): {},
    ("logistic", "eef71d1cd9f1adaa"): {},
}


def loss_identity(loss: Loss) -> dict[str, Any]:
    return _RELEASED.get((loss.name, loss.fingerprint), {"loss_definition": loss.fingerprint})
