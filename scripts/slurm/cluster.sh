#!/usr/bin/env bash
# Runs a command beside a real one-node SLURM. Start it as root in a network namespace of its own: unshare --net.
set -euo pipefail
ip link set lo up
ip address add 127.0.0.2/8 dev lo
state=$(mktemp -d)
chmod 755 "$state"
mkdir "$state"/{controller,node}
export SLURM_CONF=$state/slurm.conf
echo CgroupPlugin=cgroup/v1 > "$state/cgroup.conf"
cat > "$SLURM_CONF" <<CONF
ClusterName=loopback
SlurmctldHost=$(hostname -s)(127.0.0.1)
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmUser=root
AuthInfo=socket=$state/munge.socket,cred_expire=10
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
ReturnToService=2
MinJobAge=3600
StateSaveLocation=$state/controller
SlurmdSpoolDir=$state/node
SlurmctldPidFile=$state/slurmctld.pid
SlurmdPidFile=$state/slurmd.pid
NodeName=$(hostname -s) NodeAddr=127.0.0.1 CPUs=2 RealMemory=16000
PartitionName=main Nodes=ALL Default=YES State=UP
CONF
mungekey --create --keyfile "$state/munge.key"
stop() {
    set +e
    scancel --user=root
    # slurmd waits for its jobs, and they wait for the controller, so the queue must empty first.
    timeout 60 bash -c 'while squeue --noheader | grep -q .; do sleep 1; done'
    kill $(jobs -p)
    wait
    rm -r "$state"
}
trap stop EXIT
munged --foreground --force --socket="$state/munge.socket" --key-file="$state/munge.key" \
    --pid-file="$state/munge.pid" --seed-file="$state/munge.seed" &> "$state/munged.log" &
until [ -S "$state/munge.socket" ]; do sleep 0.2; done
slurmctld -D &> "$state/slurmctld.log" &
slurmd -D &> "$state/slurmd.log" &
timeout 60 bash -c 'until sinfo --noheader --format=%t | grep -q idle; do sleep 1; done' || { tail "$state"/*.log; exit 1; }
"$@"
