"""A `rotulus` that starts at once: a process that has imported everything forks for each command.

`forks.py serve SOCKET` is that process, and `forks.py SOCKET WORDS...` the command, which lends it its streams.
"""

import marshal
import os
import signal
import socket
import sys


def ask(address, words):
    with socket.socket(socket.AF_UNIX) as link:
        link.connect(address)
        request = marshal.dumps((words, dict(os.environ), os.getcwd()))
        socket.send_fds(link, [len(request).to_bytes(4)], [0, 1, 2])
        link.sendall(request)
        signal.signal(signal.SIGTERM, lambda *_: link.shutdown(socket.SHUT_WR))
        return (link.recv(1) or b"\xff")[0]


def serve(address):
    import threading

    from rotulus.interfaces.cli import app as cli
    from rotulus.interfaces.http import app, routes  # noqa: F401

    for name in cli.COMMANDS:
        cli.app.get_command(None, name)
    routes._routes()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    with socket.create_server(address, family=socket.AF_UNIX) as listener:
        print("ready", flush=True)
        while True:
            with listener.accept()[0] as link:
                if os.fork() == 0:
                    try:
                        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                        _become_the_caller(link)
                        threading.Thread(target=_stop_with_the_caller, args=(link,), daemon=True).start()
                        link.sendall(bytes([_run()]))
                    finally:
                        os._exit(0)


def _become_the_caller(link):
    size, streams, _, _ = socket.recv_fds(link, 4, 3)
    words, environment, folder = marshal.loads(link.recv(int.from_bytes(size), socket.MSG_WAITALL))
    for number, (name, stream) in enumerate(zip(("stdin", "stdout", "stderr"), streams, strict=True)):
        os.dup2(stream, number)
        os.close(stream)
        setattr(sys, name, open(number, "w" if number else "r", 1, encoding="utf-8", closefd=False))  # noqa: SIM115
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(folder)
    sys.path[:0] = filter(None, environment.get("PYTHONPATH", "").split(os.pathsep))
    sys.argv = ["rotulus", *words]


def _stop_with_the_caller(link):
    link.recv(1)
    os.kill(os.getpid(), signal.SIGTERM)


def _run():
    import runpy
    import traceback

    from rotulus.interfaces.main import main

    runpy.run_path(os.path.join(os.path.dirname(__file__), "../hosts/guard/sitecustomize.py"))
    try:
        main()
    except SystemExit as end:
        return end.code or 0
    except BaseException:
        traceback.print_exc()
        return 70
    finally:
        sys.stdout.flush()
    return 0


if __name__ == "__main__":
    serve(sys.argv[2]) if sys.argv[1] == "serve" else sys.exit(ask(sys.argv[1], sys.argv[2:]))
