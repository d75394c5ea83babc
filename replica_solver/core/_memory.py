"""How much memory this process may still take."""

from pathlib import Path

# (limit, use) of a container or a batch job, for cgroup v2 and v1
_CGROUP_FILES = [
    ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory.stat", "anon"),
    ("/sys/fs/cgroup/memory/memory.limit_in_bytes", "/sys/fs/cgroup/memory/memory.stat", "total_rss"),
]


def available_bytes() -> int:
    """Free memory before swapping starts, within the container's limit if there is one."""
    import psutil

    available = int(psutil.virtual_memory().available)
    for limit, statistics, key in _CGROUP_FILES:
        try:
            used = dict(line.split() for line in Path(statistics).read_text().splitlines())[key]
            available = min(available, int(Path(limit).read_text()) - int(used))
        except (OSError, ValueError, KeyError):  # No such cgroup, or its limit is "max".
            continue
    return max(available, 0)


def gigabytes(size: float) -> str:
    return f"{size / 1e9:,.1f} GB"
