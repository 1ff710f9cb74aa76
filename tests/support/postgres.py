"""A Postgres server of a test's own, which it may kill or fill."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from glob import glob
from pathlib import Path

import psycopg

from tests.support.servers import free_port, until

# Debian keeps the server's programs off the path. The server refuses to run as root.
PROGRAMS = os.pathsep.join([*sorted(glob("/usr/lib/postgresql/*/bin"), reverse=True), os.environ["PATH"]])  # noqa: PTH207
USER = "postgres" if os.geteuid() == 0 else None
PASSWORD = "open-sesame"


def program(name):
    return shutil.which(name, path=PROGRAMS)


class Postgres:
    def __init__(self, folder):
        self.folder, self.port = folder, free_port()
        self.address = f"postgres:{PASSWORD}@127.0.0.1:{self.port}"
        self.url = f"postgresql+psycopg://{self.address}/postgres"
        initdb = [program("initdb"), "--no-sync", "--auth=trust", "--username=postgres", "--encoding=UTF8", "data"]
        subprocess.run(initdb, user=USER, cwd=folder, stdout=subprocess.DEVNULL, check=True)

    def start(self):
        def answers():
            if self.process is None or self.process.poll() is not None:
                # It refuses to start until the last of a killed server's processes has gone.
                command = [program("postgres"), "-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", ""]
                self.process = subprocess.Popen(command, user=USER, cwd=self.folder, stderr=subprocess.DEVNULL)
            try:
                self.execute("SELECT 1")
            except psycopg.OperationalError:
                return False
            return True

        self.process = None
        until(answers)

    def execute(self, sql):
        with psycopg.connect(f"postgresql://{self.address}/postgres", autocommit=True, connect_timeout=5) as connection:
            connection.execute(sql)


@contextmanager
def own_postgres():
    with tempfile.TemporaryDirectory() as folder:
        if USER:
            shutil.chown(folder, USER)
        server = Postgres(Path(folder))
        server.start()
        try:
            yield server
        finally:
            server.process.send_signal(3)
            server.process.wait()
