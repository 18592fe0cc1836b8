"""When garbage is collected, and when freed memory goes back to the operating system."""

import atexit
import ctypes
import gc
import platform


def collect_rarely() -> None:
    """For a process of our own. Python would scan the libraries' objects over and over.

    That takes a seventh of a short command's time, while they load and again as the process ends.
    """
    gc.set_threshold(10_000)
    atexit.register(gc.freeze)


def release_memory() -> None:
    """Collect garbage, and hand the freed memory back."""
    gc.collect()
    trim_memory()


def trim_memory() -> None:
    """The C library on Linux keeps what was freed, which then counts against the process."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
