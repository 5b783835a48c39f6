#!/usr/bin/env python3
"""Runs a command on `login`, the front end of a private cluster of network namespaces, h1, h2, ...

Each host has its own name, /dev/shm and boot id, an interface eth0, and an sshd. Files and processors are
shared. Nothing outside can be reached, and all ends with the command. Without the privilege or the programs
that this takes, the status is 77.
"""

import argparse
import os
import shlex
import shutil
import subprocess
import sys
import time
import uuid
from collections.abc import Callable
from pathlib import Path

SKIPPED = 77
HOME = Path("/run/cluster")
UNSHARE = ("unshare", "--net", "--mount", "--uts", "--ipc", "--pid", "--fork", "--kill-child", "--mount-proc")
SLURM_CPUS = 8


def run(*words: str | Path, text: str | None = None) -> str:
    return subprocess.run(words, input=text or "", stdout=subprocess.PIPE, text=True, check=True).stdout


def start(log: str, *words: str | Path) -> int:
    with open(HOME / f"{log}.log", "w") as output:
        return subprocess.Popen(
            words, stdin=subprocess.DEVNULL, stdout=output, stderr=output, start_new_session=True
        ).pid


def write(name: str, *lines: str) -> Path:
    (HOME / name).write_text("".join(f"{line}\n" for line in lines))
    return HOME / name


def wait_for(log: str, condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + 60
    while not condition():
        if time.monotonic() > deadline:
            sys.exit(f"{log} has not started:\n{(HOME / f'{log}.log').read_text()}")
        time.sleep(0.02)


def address_of(host: str) -> str:
    return "10.77.0.254" if host == "login" else f"10.77.0.{host[1:]}"


def enter(host: str) -> tuple[str, ...]:
    """What to put before a command to have it run on a host, without ssh."""
    return (
        "nsenter",
        "--net",
        "--mount",
        "--uts",
        "--ipc",
        "--target",
        (HOME / f"{host}.pid").read_text().strip(),
    )


def bytes_sent(host: str) -> int:
    """Its cable ends in an interface of the same name on `login`."""
    return int(Path(f"/sys/class/net/{host}/statistics/rx_bytes").read_text())


def lay_cables(hosts: list[str]) -> None:
    run("mount", "-t", "tmpfs", "-o", "mode=755", "none", "/run")
    run("mount", "-t", "sysfs", "none", "/sys")
    HOME.mkdir()
    run("hostname", "login")
    names = write(
        "hosts", "127.0.0.1 localhost", *(f"{address_of(host)} {host}" for host in ["login", *hosts])
    )
    run("mount", "--bind", names, "/etc/hosts")
    steps = [
        "link set lo up",
        "link add switch up type bridge",
        f"address add {address_of('login')}/24 dev switch",
    ]
    for host in hosts:
        steps += [f"netns add {host}", f"link add {host} up master switch type veth peer eth0 netns {host}"]
    run("ip", "-batch", "-", text="\n".join(steps))


def start_hosts(hosts: list[str], congestion_control: str | None) -> None:
    Path("/run/sshd").mkdir()
    run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", HOME / "key")
    write("known_hosts", "* " + (HOME / "key.pub").read_text())
    write(
        "ssh_config",
        f"IdentityFile {HOME}/key",
        "IdentitiesOnly yes",
        "IdentityAgent none",
        f"UserKnownHostsFile {HOME}/known_hosts",
        "KexAlgorithms curve25519-sha256",
    )
    write("ssh", "#!/bin/sh", f'exec {shutil.which("ssh")} -F {HOME}/ssh_config "$@"').chmod(0o755)
    os.environ["PATH"] = f"{HOME}:{os.environ['PATH']}"
    settings = write(
        "sshd_config",
        f"HostKey {HOME}/key",
        f"AuthorizedKeysFile {HOME}/key.pub",
        "UsePAM no",
        "StrictModes no",
        "PasswordAuthentication no",
        f"SetEnv HOME={HOME} PATH={HOME}:/usr/bin:/bin",
    )
    route = f"ip route change 10.77.0.0/24 dev eth0 congctl {shlex.quote(congestion_control or '')}"
    for host in hosts:
        # By the boot id and /dev/shm, libraries would find that the hosts are one machine.
        script = f"""
            ip link set lo up; ip link set eth0 up; ip address add {address_of(host)}/24 dev eth0
            {route if congestion_control else ""}
            hostname {host}
            mount -t tmpfs none /dev/shm
            mount --bind {write(f"{host}.id", str(uuid.uuid4()))} /proc/sys/kernel/random/boot_id
            exec {shutil.which("sshd")} -De -f {settings} \
                -oListenAddress={address_of(host)} -oPidFile={HOME}/{host}.pid"""
        start(host, "ip", "netns", "exec", host, "unshare", "--uts", "--ipc", "sh", "-ec", script)
    for host in hosts:
        wait_for(host, (HOME / f"{host}.pid").exists)


def start_slurm(hosts: list[str]) -> None:
    (HOME / "munge.key").write_bytes(os.urandom(128))
    (HOME / "munge.key").chmod(0o600)
    files = (f"--{kind}-file={HOME}/munge.{kind}" for kind in ("key", "pid", "seed"))
    start("munged", "munged", "--foreground", "--force", f"--socket={HOME}/munge", *files)
    write("cgroup.conf", "CgroupPlugin=cgroup/v1")
    settings = f"""
        ClusterName=test SlurmctldHost=login SlurmUser=root AuthInfo=socket={HOME}/munge
        CommunicationParameters=NoInAddrAny,NoCtldInAddrAny ProctrackType=proctrack/linuxproc
        SlurmdParameters=config_overrides SelectType=select/cons_tres SelectTypeParameters=CR_CPU
        SchedulerParameters=sched_min_interval=0,batch_sched_delay=0 MailProg=/bin/true MpiDefault=none
        StateSaveLocation={HOME}/state SlurmdSpoolDir={HOME}/%n.spool TmpFS={HOME}/%n.tmp TaskPlugin=task/none
        SlurmctldPidFile={HOME}/slurmctld.pid SlurmdPidFile={HOME}/%n.slurmd"""
    nodes = f"NodeName={','.join(hosts)} CPUs={SLURM_CPUS}"
    os.environ["SLURM_CONF"] = str(
        write("slurm.conf", *settings.split(), nodes, "PartitionName=all Nodes=ALL Default=YES")
    )
    wait_for("munged", (HOME / "munge").exists)
    start("slurmctld", "slurmctld", "-D")
    wait_for("slurmctld", lambda: "Running as primary" in (HOME / "slurmctld.log").read_text())
    for host in hosts:
        (HOME / f"{host}.tmp").mkdir()
        start(f"{host}.slurmd", *enter(host), "slurmd", "-D")
    wait_for("h1.slurmd", lambda: run("sinfo", "--noheader", "--format=%t").split() == ["idle"])


def reason_to_skip(with_slurm: bool) -> str | None:
    slurm = ("munged", "slurmctld", "slurmd", "srun") if with_slurm else ()
    for program in ("unshare", "nsenter", "ip", "ssh", "sshd", *slurm):
        if not shutil.which(program):
            return f"{program} is not installed"
    trial = (
        *UNSHARE,
        "sh",
        "-ec",
        "ip link add type veth; ip link add type bridge; mount -t sysfs none /sys",
    )
    refusal = subprocess.run(trial, capture_output=True, text=True, check=False)
    return f"cannot make network namespaces: {refusal.stderr.strip()}" if refusal.returncode else None


def run_as_first_process(command: list[str]) -> int:
    """The first process of a PID namespace has to collect the orphans."""
    child = subprocess.Popen(command)
    while (ended := os.wait())[0] != child.pid:
        pass
    status = os.waitstatus_to_exitcode(ended[1])
    return status if status >= 0 else 128 - status


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hosts", type=int, default=3, choices=range(1, 254), metavar="N")
    parser.add_argument(
        "--slurm", action="store_true", help=f"run Slurm too, with {SLURM_CPUS} CPUs on each host"
    )
    parser.add_argument("--show-bytes", action="store_true", help="tell how much each host has sent")
    parser.add_argument(
        "--least-bytes", type=int, default=0, help="fail unless the hosts have sent so much in all"
    )
    parser.add_argument("--congestion-control", metavar="NAME", help="of the hosts' TCP, such as cubic")
    parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)
    parser.add_argument("command", nargs=argparse.REMAINDER)
    options = parser.parse_args()
    if not options.inside:
        os.environ["PATH"] += ":/usr/sbin:/sbin"
        if reason := reason_to_skip(options.slurm):
            print(f"Skipped: {reason}")
            return SKIPPED
        os.execvp(UNSHARE[0], [*UNSHARE, sys.executable, __file__, "--inside", *sys.argv[1:]])
    if os.getpid() != 1:
        parser.error("--inside is for this program's own use")

    for name in [name for name in os.environ if name.startswith("SLURM")]:
        del os.environ[name]
    hosts = [f"h{number}" for number in range(1, options.hosts + 1)]
    lay_cables(hosts)
    start_hosts(hosts, options.congestion_control)
    if options.slurm:
        start_slurm(hosts)
    status = run_as_first_process(options.command or ["bash"])
    sent = {host: bytes_sent(host) for host in hosts}
    is_too_little = status == 0 and sum(sent.values()) < options.least_bytes
    if options.show_bytes or is_too_little:
        print(f"Bytes sent: {sent}", file=sys.stderr)
    return 1 if is_too_little else status


if __name__ == "__main__":
    sys.exit(main())
