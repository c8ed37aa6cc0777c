"""Hosts made of network namespaces, on a bridge in one more. The machine's own network is not touched."""

import contextlib
import json
import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

_NETWORK = "10.213.0"
_BRIDGE = "bridge0"
# Stands in for ssh. MPI tells hosts apart by their names, so each gets its own.
_REMOTE_SHELL = """#!/bin/sh
while [ "${{1#-}}" != "$1" ]; do shift; done
host=$1
shift
exec ip netns exec "{prefix}-${{host##*.}}" unshare --uts sh -c "hostname $host && exec $*"
"""


class Unavailable(Exception):
    pass


@dataclass(frozen=True)
class Hosts:
    prefix: str
    numbers: range
    remote_shell: Path

    def command(self, mpiexec, ranks):
        """For MPICH's mpiexec, which deals the ranks out in turn. They may not share memory."""
        names = ",".join(f"{_NETWORK}.{number}" for number in self.numbers)
        return [
            *("ip", "netns", "exec", f"{self.prefix}-1", mpiexec, "-n", str(ranks), "-hosts", names),
            *("-launcher", "ssh", "-launcher-exec", str(self.remote_shell), "-iface", _BRIDGE),
            *("-genv", "UCX_TLS", "tcp,self", "-genv", "FI_PROVIDER", "tcp"),
        ]

    def bytes_sent(self):
        """By each host, as the bridge has counted them."""
        links = json.loads(_ip("-n", f"{self.prefix}-1", "-json", "-stats", "link"))
        return [link["stats64"]["rx"]["bytes"] for link in links if link["ifname"].startswith("port")]


def _ip(*words):
    result = subprocess.run(["ip", *words], capture_output=True, text=True)
    if result.returncode:
        raise Unavailable(f"'ip {' '.join(words)}' has failed: {result.stderr.strip()}")
    return result.stdout


@contextlib.contextmanager
def made(count, folder):
    """Raises Unavailable if this machine, or this user, cannot make them."""
    if missing := [name for name in ("ip", "unshare", "hostname") if not shutil.which(name)]:
        raise Unavailable(f"{missing[0]} is not installed")
    hosts = Hosts(f"nock-{os.getpid()}", range(2, count + 2), Path(folder, "remote-shell"))
    hosts.remote_shell.write_text(_REMOTE_SHELL.format(prefix=hosts.prefix))
    hosts.remote_shell.chmod(0o755)
    head = f"{hosts.prefix}-1"
    with contextlib.ExitStack() as removals:
        for number in (1, *hosts.numbers):
            name, device = f"{hosts.prefix}-{number}", _BRIDGE if number == 1 else "eth0"
            _ip("netns", "add", name)
            removals.callback(_ip, "netns", "delete", name)
            if number == 1:
                _ip("-n", head, "link", "add", _BRIDGE, "type", "bridge")
            else:
                _ip("-n", head, "link", "add", f"port{number}", "type", "veth", "peer", device, "netns", name)
                _ip("-n", head, "link", "set", f"port{number}", "master", _BRIDGE, "up")
            _ip("-n", name, "address", "add", f"{_NETWORK}.{number}/24", "dev", device)
            _ip("-n", name, "link", "set", device, "up")
            _ip("-n", name, "link", "set", "lo", "up")
        yield hosts
