"""A pool with hardly any work, and one task that waits a second for a backend's reply."""
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

listener = socket.create_server(("127.0.0.1", 0))


def answer_late():
    connection, _ = listener.accept()
    time.sleep(1)
    connection.send(b"7")


def ask_backend():
    with socket.create_connection(listener.getsockname(), timeout=60) as connection:
        return connection.recv(1)


print(listener.getsockname()[1])
threading.Thread(target=answer_late).start()
with ThreadPoolExecutor(2) as pool:
    for _ in range(10):
        pool.submit(list)
        time.sleep(0.12)
    pool.submit(ask_backend).result()
