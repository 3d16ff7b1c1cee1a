#!/usr/bin/env bash
# with_slurm.sh COMMAND...: runs it beside a real Slurm of this machine alone, which is gone afterwards.
# It needs root, and Debian's slurm-wlm, munge and iproute2. Slurm gets a network of its own, with only a loopback.
# The one machine poses as two nodes, each with a stand-in for a GPU, so that jobs on several can be tried.
set -euo pipefail

if [ -z "${ESPNET_LITE_TEST_SLURM:-}" ]; then
    type slurmctld munged ip >/dev/null || { echo "error: apt-get install slurm-wlm munge iproute2" >&2; exit 1; }
    [ "$(id -u)" -eq 0 ] || { echo "error: Slurm's daemons need root." >&2; exit 1; }
    ESPNET_LITE_TEST_SLURM=1 exec unshare --net --uts "$0" "$@"
fi
ip link set lo up
ip address add 127.0.0.2/8 dev lo # name lookups give no IPv4 address while 127.0.0.1 is the only one
hostname localhost

home=$(mktemp -d)
trap 'jobs -p | xargs -r kill; wait; rm -rf "${home}"' EXIT
export SLURM_CONF=${home}/slurm.conf
cat >"${SLURM_CONF}" <<CONF
ClusterName=test
SlurmctldHost=localhost
SlurmUser=root
AuthInfo=socket=${home}/munge.socket
StateSaveLocation=${home}/state
SlurmdSpoolDir=${home}/spool.%n
SlurmctldPidFile=${home}/slurmctld.pid
SlurmdPidFile=${home}/slurmd.%n.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
GresTypes=gpu
NodeName=node[1-2] NodeHostname=localhost NodeAddr=127.0.0.1 Port=[6820-6821] CPUs=8 Gres=gpu:1
PartitionName=all Nodes=ALL Default=YES State=UP
CONF
echo "Name=gpu File=/dev/null" >"${home}/gres.conf"

mungekey --create --keyfile="${home}/munge.key"
munged --foreground --force --key-file="${home}/munge.key" --socket="${home}/munge.socket" \
    --pid-file="${home}/munged.pid" --seed-file="${home}/munged.seed" >>"${home}/log" 2>&1 &
sleep 0.5
slurmctld -D >>"${home}/log" 2>&1 &
for node in node1 node2; do slurmd -D -N "${node}" >>"${home}/log" 2>&1 & done
until [ "$(sinfo --noheader --format='%T %D' 2>/dev/null)" = "idle 2" ]; do
    [ "${SECONDS}" -lt 60 ] || { cat "${home}/log" >&2; echo "error: Slurm did not start." >&2; exit 1; }
    sleep 0.5
done
"$@"
