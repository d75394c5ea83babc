"""How a store's key names a loss. One that its name does not determine goes by what it computes."""

from typing import Any

from replica_solver.model._loss import Loss

# What a store's key says of these losses besides their names, as long as they have these fingerprints
_RELEASED: dict[tuple[str, str], dict[str, Any]] = {
    ("hard", "7fc6a33c18f040db"): {"C": None},
    ("hinge", "6a805df6d2612340"): {},
    ("squared-hinge", "3abc5fa9fbbe2047"): {},
    ("square", "f840d2af6fb6f595"): {},
    ("logistic", "eef71d1cd9f1adaa"): {},
}


def loss_identity(loss: Loss) -> dict[str, Any]:
    return _RELEASED.get((loss.name, loss.fingerprint), {"loss_definition": loss.fingerprint})
