"""Keep the API's memory at what it uses.

Replies leave gaps between the objects that last, and glibc returns no gap to the system unless it is asked to.
"""

import ctypes
import platform
import threading
import time

TRIM_SECONDS, M_ARENA_MAX = 2, -8


def keep_heap_trimmed() -> None:
    """Call it before any thread starts: only the first thread's heap can be trimmed whole, so all must share it."""
    if platform.libc_ver()[0] != "glibc":
        return
    library = ctypes.CDLL(None)
    library.mallopt(M_ARENA_MAX, 1)

    def trim() -> None:
        while True:
            time.sleep(TRIM_SECONDS)
            library.malloc_trim(ctypes.c_size_t(0))

    threading.Thread(target=trim, name="trim", daemon=True).start()
