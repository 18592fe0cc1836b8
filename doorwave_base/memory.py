"""Handing freed memory back to the operating system."""

import ctypes
import gc
import platform


def release_memory() -> None:
    """The C library on Linux keeps what was freed, which then counts against the process."""
    gc.collect()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
