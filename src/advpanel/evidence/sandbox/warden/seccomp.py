"""Refuse the system calls that neither Linux mechanism contains by itself.

Landlock filters plain TCP only, and sandlock cannot be told to deny calls on sockets.
Bubblewrap shares the user's keyrings, and does not bound kernel objects that hold memory.
"""

import ctypes
import errno
import os
import struct

ARCHITECTURES = {"x86_64": 0xC000003E, "aarch64": 0xC00000B7}

# Call numbers, in the order of ARCHITECTURES.
REFUSED = {
    "socket": (41, 198),
    "io_uring_setup": (425, 425),
    "add_key": (248, 217),
    "request_key": (249, 218),
    "keyctl": (250, 219),
    "shmget": (29, 194),
    "semget": (64, 190),
    "msgget": (68, 186),
    "mq_open": (240, 180),
    "fallocate": (285, 47),
}
# Call numbers, a mask for the second argument, and the values of it that are refused.
REFUSED_BY_ARGUMENT = {
    # A datagram pair could send to any address. asyncio needs a stream pair.
    "socketpair": ((53, 199), 0xF, (2, 3)),
    # These name a process that the kernel is to signal: F_SETOWN, F_SETOWN_EX and their ioctls.
    "fcntl": ((72, 25), 0xFFFFFFFF, (8, 15)),
    "ioctl": ((16, 29), 0xFFFFFFFF, (0x8901, 0x8902)),
}

LOAD, AND, IF_EQUAL, IF_AT_LEAST, RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
NUMBER, ARCHITECTURE, SECOND_ARGUMENT = 0, 4, 24
X32_CALLS = 0x40000000
ALLOW, REFUSE = 0x7FFF0000, 0x00050000 | errno.EPERM
PR_SET_SECCOMP, PR_SET_NO_NEW_PRIVS, FILTER_MODE = 22, 38, 2


def program() -> bytes:
    """The filter, as classic BPF."""
    machine = os.uname().machine
    if machine not in ARCHITECTURES:
        raise OSError(f"there is no system call filter for {machine}")
    column = list(ARCHITECTURES).index(machine)
    code = [_step(LOAD, ARCHITECTURE), _step(IF_EQUAL, ARCHITECTURES[machine], skip_if=1)]
    code += [_step(RETURN, REFUSE), _step(LOAD, NUMBER), *_refuse(IF_AT_LEAST, X32_CALLS)]
    for numbers in REFUSED.values():
        code += _refuse(IF_EQUAL, numbers[column])
    for numbers, mask, values in REFUSED_BY_ARGUMENT.values():
        body = [_step(LOAD, SECOND_ARGUMENT), _step(AND, mask)]
        body += [step for value in values for step in _refuse(IF_EQUAL, value)]
        body += [_step(RETURN, ALLOW)]
        code += [_step(IF_EQUAL, numbers[column], skip_unless=len(body)), *body]
    return b"".join([*code, _step(RETURN, ALLOW)])


def install() -> None:
    """Apply the filter to this process and all that it starts."""
    code = ctypes.create_string_buffer(text := program())
    header = struct.pack("HP", len(text) // 8, ctypes.addressof(code))
    prctl = ctypes.CDLL(None).prctl
    if prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) or prctl(PR_SET_SECCOMP, FILTER_MODE, header, 0, 0):
        raise OSError("this kernel does not filter system calls")


def _refuse(test: int, value: int) -> list[bytes]:
    return [_step(test, value, skip_unless=1), _step(RETURN, REFUSE)]


def _step(operation: int, value: int, *, skip_if: int = 0, skip_unless: int = 0) -> bytes:
    return struct.pack("HBBI", operation, skip_if, skip_unless, value)
