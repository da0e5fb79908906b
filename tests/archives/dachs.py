"""A real TAP server on loopback: DaCHS on a private PostgreSQL cluster."""

import contextlib
import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from xml.sax.saxutils import quoteattr

import requests

from ..helpers import eventually, free_port
from ..prerequisites import need, need_programs

_TYPES = {"i": "bigint", "f": "double precision", "U": "text"}


def _descriptor(schema, name, table):
    columns, maps = [], []
    for k, column in enumerate(table.itercols()):
        key = column.name if column.name.isidentifier() else f"quoted/{column.name}"
        null = '<values nullLiteral="-1"/>' if column.dtype.kind == "i" else ""
        about = f'type="{_TYPES[column.dtype.kind]}" unit="{column.unit or ""}" ucd="{column.meta.get("ucd", "")}"'
        columns.append(f"<column name={quoteattr(key)} {about}>{null}</column>")
        maps.append(f'<map key={quoteattr(key)} source="c{k}"/>')
    return (
        f'<resource schema="{schema}" resdir="{name}"><meta name="description">Test data, not the real survey.</meta>'
        f'<table id="{name}" onDisk="True" adql="True">{"".join(columns)}</table>'
        f'<data id="import"><sources>rows.csv</sources><csvGrammar/><make table="{name}">'
        f"<rowmaker>{''.join(maps)}</rowmaker></make></data></resource>"
    )


@contextlib.contextmanager
def tap_server(tables, row_limit):
    """Serve `tables`, named ``schema.table``, and give the URL."""
    need_programs("dachs", "runuser")
    need(os.geteuid() == 0, "root, to run PostgreSQL as its own user")
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"), default=None)
    need(programs, "PostgreSQL")
    with contextlib.ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="massclass-tap-", dir="/tmp")))
        shutil.chown(home, "postgres")
        web, database = free_port(), free_port()
        (home / "gavo.rc").write_text(
            f"[general]\nrootDir: {home}/gavo\ngroup: postgres\ngavoGroup: postgres\n"
            f"[web]\nbindAddress: 127.0.0.1\nserverPort: {web}\nserverURL: http://127.0.0.1:{web}\nuser: postgres\n"
            f"[async]\ndefaultMAXREC: {row_limit}\nhardMAXREC: {row_limit}\n"
        )
        environment = [f"HOME={home}", "LANG=C.UTF-8", "PATH=/usr/bin:/bin", f"GAVOSETTINGS={home}/gavo.rc"]

        def run(*command):
            with (home / "commands.log").open("w+") as log:
                status = subprocess.call(
                    ["runuser", "-u", "postgres", "--", "env", "-i", *environment, *command],
                    cwd=home,
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                )
            assert status == 0, (home / "commands.log").read_text()

        control = [programs / "pg_ctl", "-D", home / "pg", "-w"]
        run(programs / "initdb", "-D", home / "pg", "-E", "UTF8", "-A", "trust", "--no-sync")
        run(
            *control,
            "-l",
            home / "pg.log",
            "-o",
            f"-p {database} -k {home} -c listen_addresses=127.0.0.1 -c fsync=off",
            "start",
        )
        stack.callback(run, *control, "-m", "fast", "stop")
        run(programs / "createdb", "-h", "127.0.0.1", "-p", str(database), "gavo")
        run("dachs", "init", "-d", f"host=127.0.0.1 port={database} user=postgres dbname=gavo")
        for full_name, table in tables.items():
            schema, name = full_name.split(".")
            (folder := home / "gavo/inputs" / name).mkdir()
            (folder / "q.rd").write_text(_descriptor(schema, name, table))
            table.write(folder / "rows.csv", names=[f"c{k}" for k in range(len(table.colnames))])
            run("dachs", "imp", f"{name}/q")
        run("dachs", "serve", "start")
        stack.callback(run, "dachs", "serve", "stop")
        url = f"http://127.0.0.1:{web}/tap"

        def is_up():
            with contextlib.suppress(requests.ConnectionError):
                return requests.get(f"{url}/availability", timeout=30).ok

        eventually(is_up)
        yield url
