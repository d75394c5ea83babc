"""How much memory this process may still take."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

ALWAYS_FITS = 1 << 27  # bytes, for which the machine need not be asked
_MEMBERSHIP, _CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# By controller, for cgroup v2 and v1: the folder, the file of the limit, and the use in memory.stat
_CONTROLLERS = {"": (".", "memory.max", "anon"), "memory": ("memory", "memory.limit_in_bytes", "total_rss")}


def available_bytes(processes: int = 1) -> int:
    """Free memory before swapping starts, within the limits of a container, a batch job or `ulimit`."""
    import psutil

    own = (processes * room for room in _room_in_process())
    return max(0, min([int(psutil.virtual_memory().available), *_room_in_cgroups(), *own]))


def _room_in_process() -> Iterator[int]:
    """What `ulimit -v` and `ulimit -d` leave. Linux enforces them, for each process apart."""
    if sys.platform == "linux":
        import resource

        import psutil

        use = psutil.Process().memory_info()
        for kind, used in ((resource.RLIMIT_AS, use.vms), (resource.RLIMIT_DATA, use.data)):
            if (limit := resource.getrlimit(kind)[0]) != resource.RLIM_INFINITY:
                yield limit - used


def _room_in_cgroups() -> Iterator[int]:
    """What each limit leaves, from this process's own group up to the root. Slurm limits one in between."""
    try:
        memberships = [line.split(":", 2) for line in _MEMBERSHIP.read_text().splitlines()]
    except OSError:
        return
    for _, controllers, place in memberships:
        for controller in _CONTROLLERS.keys() & controllers.split(","):
            root, limit, use = _CONTROLLERS[controller]
            own = Path(place.lstrip("/"))
            for group in (_CGROUPS / root / each for each in (own, *own.parents)):
                with suppress(OSError, ValueError, KeyError):  # No such group here, or its limit is "max".
                    statistics = dict(map(str.split, (group / "memory.stat").read_text().splitlines()))
                    yield int((group / limit).read_text()) - int(statistics[use])


def gigabytes(size: float) -> str:
    return f"{size / 1e9:,.1f} GB"
