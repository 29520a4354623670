"""The ways to confine a check. Each runs in a process of its own and gives the exit code."""

# pathlib is too slow to import for every check.
# ruff: noqa: PTH

import ctypes
import os
import resource
from collections.abc import Callable

from .job import TEMPORARY, Job

DEVICES = ["/dev/zero", "/dev/random", "/dev/urandom"]
CAPABILITY_VERSION = 0x20080522

# Landlock guards the contents of files, but neither their attributes nor other processes' settings.
UNGUARDED_CALLS = """
    chmod fchmod fchmodat fchmodat2 chown fchown lchown fchownat file_setattr
    utime utimes futimesat utimensat
    setxattr lsetxattr fsetxattr setxattrat removexattr lremovexattr fremovexattr removexattrat
    getxattr lgetxattr getxattrat listxattr llistxattr listxattrat
    inotify_add_watch fanotify_mark fallocate mq_open mq_unlink
    prlimit64 setpriority ioprio_set sched_setaffinity sched_setattr sched_setparam
    sched_setscheduler
"""


def sandlock(job: Job) -> int:
    from sandlock import Sandbox

    _drop_capabilities()
    sandbox = Sandbox(
        fs_readable=[*job.readable, *DEVICES],
        fs_writable=[*job.writable, "/dev/null"],
        fs_denied=job.hidden,
        extra_deny_syscalls=UNGUARDED_CALLS.split(),
        max_processes=job.processes,
        clean_env=True,
        env=job.env,
    )
    _set_resource_limits(job)
    ended = sandbox.popen(job.argv).wait()
    return int(128 + ended.signal if ended.signal > 0 else ended.exit_code)


def bubblewrap(job: Job) -> int:
    argv = [job.program, "--unshare-all", "--unshare-user", "--disable-userns"]
    argv += ["--cap-drop", "ALL", "--die-with-parent", "--new-session", "--hostname", "sandbox"]
    argv += ["--dev", "/dev", "--bind", f"{job.scratch}/{TEMPORARY}", "/dev/shm"]
    for path in job.readable:
        link = os.path.islink(path) and os.path.isdir(path)
        argv += ["--symlink", os.readlink(path), path] if link else ["--ro-bind", path, path]
    for path in job.hidden:
        argv += ["--tmpfs", path, "--remount-ro", path]
    for path in job.writable:
        argv += ["--bind", path, path]
    argv += ["--remount-ro", "/dev", "--remount-ro", "/", "--chdir", os.getcwd()]
    # Set from outside the namespace, this limit would count all of the user's processes.
    argv += ["--", "prlimit", f"--nproc={job.processes + 1}", "--", *job.argv]
    _set_resource_limits(job)
    os.execve(job.program, argv, job.env)


def _resource_limits(job: Job) -> dict[int, int]:
    return {
        resource.RLIMIT_AS: 2 * job.memory,
        resource.RLIMIT_FSIZE: job.disk,
        resource.RLIMIT_NOFILE: 256,
        resource.RLIMIT_CORE: 0,
    }


def _set_resource_limits(job: Job) -> None:
    for kind, limit in _resource_limits(job).items():
        resource.setrlimit(kind, (limit, limit))


def _drop_capabilities() -> None:
    """Root could otherwise set the clock, make device files or raise its own limits."""
    header, none = (ctypes.c_uint32 * 2)(CAPABILITY_VERSION, 0), (ctypes.c_uint32 * 6)()
    if ctypes.CDLL(None).capset(header, none):
        raise OSError("capabilities cannot be dropped")


MECHANISMS: dict[str, Callable[[Job], int]] = {"sandlock": sandlock, "bubblewrap": bubblewrap}
