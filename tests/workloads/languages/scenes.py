"""Usage: scenes.py SCENE. Each scene keeps Python's frames in a way that is hard to follow."""
import asyncio
import ctypes
import os
import sys
import threading
import time
import zlib


def spin(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        sum(range(300))


def in_thread():
    spin(0.1)


def produce():
    yield spin(0.1)


def relay():
    yield from produce()


async def leaf():
    await asyncio.sleep(0)
    spin(0.1)


async def request():
    await leaf()


class Cart:
    def __init__(self):
        spin(0.002)


def größe():
    spin(0.1)


def 合計():
    größe()


def shapes():
    thread = threading.Thread(target=in_thread)
    thread.start()
    thread.join()
    list(relay())
    asyncio.run(request())
    for _ in range(60):
        Cart()
    合計()


def squeeze():
    zlib.compress(os.urandom(1 << 14).hex().encode())


def callback():
    squeeze()


def interleaved():
    library = ctypes.CDLL(sys.argv[2])
    while time.process_time() < 0.4:
        library.call_back(ctypes.CFUNCTYPE(None)(callback))


def in_child():
    spin(0.003)


def forks():
    for _ in range(60):
        if os.fork() == 0:
            in_child()
            os._exit(0)
        os.wait()


def even(function):
    function()


def odd(function):
    function()


def replaced():
    """Each function is freed before the next is made, which then gets its memory."""
    for number in range(1000, 1400):
        scope = {"spin": spin}
        exec(compile(f"def made_{number}():\n  spin(0.001)", f"made_{number}.py", "exec"), scope)
        (odd if number % 2 else even)(scope.pop(f"made_{number}"))


def descend(depth):
    return descend(depth - 1) if depth else spin(0.1)


def deep():
    sys.setrecursionlimit(5000)
    descend(int(sys.argv[2]))


def hoard():
    print(threading.get_native_id(), flush=True)
    for _ in range(3):
        time.sleep(0.02)
        ctypes.PyDLL(None).usleep(150000)


def tick(thread):
    while thread.is_alive():
        time.sleep(0.001)


def gil():
    thread = threading.Thread(target=hoard)
    thread.start()
    tick(thread)


def compete():
    spin(0.3)


def contention():
    thread = threading.Thread(target=compete)
    thread.start()
    spin(0.3)
    thread.join()


def reindex(lock, locked):
    with lock:
        locked.set()
        time.sleep(0.2)


def look_up(lock):
    with lock:
        pass


def lock():
    held, locked = threading.Lock(), threading.Event()
    threading.Thread(target=reindex, args=(held, locked)).start()
    locked.wait()
    look_up(held)


def listen():
    print("ready", flush=True)
    sys.stdin.readline()
    print("heard", flush=True)


globals()[sys.argv[1]]()
