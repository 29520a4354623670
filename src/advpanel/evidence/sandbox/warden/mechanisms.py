"""The ways to confine a check. Each runs in a process of its own and gives the exit code."""

# pathlib is too slow to import for every check.
# ruff: noqa: PTH109, PTH112, PTH114, PTH115

import ctypes
import os
import resource
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from . import seccomp
from .job import TEMPORARY, Job

DEVICES = ("/dev/zero", "/dev/random", "/dev/urandom")
OPEN_FILES = 256
CAPABILITY_VERSION = 0x20080522
LANDLOCK_GUARDS_TRUNCATION, LANDLOCK_GUARDS_SIGNALS = 3, 6

# Landlock guards the contents of files, but neither their attributes nor other processes' settings.
UNGUARDED_CALLS = """
    chmod fchmod fchmodat fchmodat2 chown fchown lchown fchownat file_setattr
    utime utimes futimesat utimensat
    setxattr lsetxattr fsetxattr setxattrat removexattr lremovexattr fremovexattr removexattrat
    getxattr lgetxattr getxattrat listxattr llistxattr listxattrat
    inotify_add_watch fanotify_mark mq_unlink
    prlimit64 setpriority ioprio_set sched_setaffinity sched_setattr sched_setparam
    sched_setscheduler
"""
SIGNAL_CALLS = "kill tkill tgkill rt_sigqueueinfo rt_tgsigqueueinfo pidfd_send_signal"


def sandlock(job: Job) -> int:
    from sandlock import Protection, Sandbox, landlock_abi_version

    version = landlock_abi_version()
    if version < LANDLOCK_GUARDS_TRUNCATION:
        raise OSError("it needs Linux 6.2 or later with Landlock enabled")
    denied = UNGUARDED_CALLS.split()
    if version < LANDLOCK_GUARDS_SIGNALS:
        denied += SIGNAL_CALLS.split()
    sandbox = Sandbox(
        fs_readable=[*job.readable, *DEVICES],
        fs_writable=[*job.writable, "/dev/null"],
        fs_denied=job.hidden,
        extra_deny_syscalls=denied,
        max_processes=job.processes,
        clean_env=True,
        env=job.env,
        # Where the kernel lacks these, a check has no socket, signal or device to use them on.
        allow_degraded=[
            Protection.NET_TCP,
            Protection.ABSTRACT_UNIX_SOCKET_SCOPE,
            Protection.SIGNAL_SCOPE,
            Protection.FS_IOCTL_DEV,
        ],
    )
    _drop_capabilities()
    _limit_linux_process(job)
    seccomp.install()
    with _own_errors_discarded(job.argv) as argv:
        ended = sandbox.popen(argv).wait()
    if ended.signal <= 0 and ended.exit_code < 0:
        raise OSError(ended.error or "sandlock lost the check")
    return int(128 + ended.signal if ended.signal > 0 else ended.exit_code)


def bubblewrap(job: Job) -> int:
    argv = [job.program, "--unshare-all", "--unshare-user", "--disable-userns"]
    argv += ["--cap-drop", "ALL", "--die-with-parent", "--new-session", "--hostname", "sandbox"]
    argv += ["--seccomp", str(_pipe_holding(seccomp.program()))]
    argv += ["--dev", "/dev", "--bind", f"{job.scratch}/{TEMPORARY}", "/dev/shm"]
    # /dev/stdin and its like lead here. Only the check's own processes are listed.
    argv += ["--proc", "/proc", "--remount-ro", "/proc"]
    for path in job.readable:
        link = os.path.islink(path) and os.path.isdir(path)
        argv += ["--symlink", os.readlink(path), path] if link else ["--ro-bind", path, path]
    for path, target in job.links.items():
        argv += ["--symlink", target, path]
    for path in job.hidden:
        argv += ["--tmpfs", path, "--remount-ro", path]
    for path in job.writable:
        argv += ["--bind", path, path]
    argv += ["--remount-ro", "/dev", "--remount-ro", "/", "--chdir", os.getcwd()]
    # Set from outside the namespace, this limit would count all of the user's processes.
    argv += ["--", "prlimit", f"--nproc={job.processes + 1}", "--", *job.argv]
    _limit_linux_process(job)
    os.execve(job.program, argv, job.env)


def seatbelt(job: Job) -> int:
    """Allows no second process, since macOS can neither count them nor find one that detaches."""
    system = ["/System/Library", "/System/Volumes/Preboot/Cryptexes", "/private/var/select"]
    # Homebrew's Python loads libraries from its neighbours.
    system += ["/opt/homebrew/Cellar", "/usr/local/Cellar"]
    grants = [
        ("allow file-read* file-map-executable process-exec", [*system, *job.readable, *DEVICES]),
        ("deny file-read*", job.hidden),
        ("allow file-read* file-write*", job.writable),
        ("allow file-read* file-write-data", ["/dev/null"]),
    ]
    profile = [
        "(version 1) (deny default) (deny process-info*) (allow file-read-metadata)",
        '(allow file-read-data (literal "/")) (allow signal process-info* (target self))',
        '(allow sysctl-read (sysctl-name-prefix "hw." "kern.os") (sysctl-name "kern.hostname"',
        '"kern.version" "kern.usrstack64" "kern.argmax"))',
    ]
    argv = [job.program]
    # Paths go in as parameters, so that none can be read as part of the profile.
    for number, (rule, path) in enumerate((r, p) for r, paths in grants for p in paths):
        argv += ["-D", f"PATH{number}={path}"]
        profile.append(f'({rule} (subpath (param "PATH{number}")))')
    _limit_process(job)
    os.execve(job.program, [*argv, "-p", "\n".join(profile), *job.argv], job.env)


def _limit_process(job: Job) -> None:
    _lower(resource.RLIMIT_FSIZE, job.disk)
    _lower(resource.RLIMIT_NOFILE, OPEN_FILES)
    _lower(resource.RLIMIT_CORE, 0)


def _limit_linux_process(job: Job) -> None:
    _limit_process(job)
    # Twice the limit, because stacks and libraries take address space that they never fill.
    _lower(resource.RLIMIT_AS, 2 * job.memory + job.reserved)


def _lower(kind: int, limit: int) -> None:
    ceiling = resource.getrlimit(kind)[1]
    if ceiling == resource.RLIM_INFINITY or limit < ceiling:
        resource.setrlimit(kind, (limit, limit))


@contextmanager
def _own_errors_discarded(argv: list[str]) -> Iterator[list[str]]:
    """Keep sandlock's warning that it has no control socket out of the check's output.

    Only three descriptors reach the check, so the real stderr travels as its stdin.
    """
    os.dup2(2, 0)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    try:
        yield ["/bin/sh", "-c", 'exec "$@" 2>&0 </dev/null', "sh", *argv]
    finally:
        os.dup2(0, 2)


def _pipe_holding(content: bytes) -> int:
    reader, writer = os.pipe()
    os.write(writer, content)
    os.close(writer)
    os.set_inheritable(reader, True)
    return reader


def _drop_capabilities() -> None:
    """Root could otherwise set the clock, make device files or raise its own limits."""
    header, none = (ctypes.c_uint32 * 2)(CAPABILITY_VERSION, 0), (ctypes.c_uint32 * 6)()
    if ctypes.CDLL(None).capset(header, none):
        raise OSError("capabilities cannot be dropped")


MECHANISMS: dict[str, Callable[[Job], int]] = {
    "sandlock": sandlock,
    "bubblewrap": bubblewrap,
    "seatbelt": seatbelt,
}
