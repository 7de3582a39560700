#!/usr/bin/env bash
# Run a command beside a one-node SLURM cluster with two fake GPUs. Needs root, and Debian's
# slurmctld, slurmd, slurm-client, munge and iproute2.
#
# The cluster lives in namespaces of its own. It can reach no network, and sees nothing of any real
# cluster. When the command ends, so does every daemon and job.
set -euo pipefail

if (($$ != 1)); then
    exec unshare --net --mount --pid --fork --mount-proc --kill-child bash "$0" "$@"
fi

# Daemons and jobs find their files at the default paths, so those get empty, private stand-ins.
for folder in /etc/slurm /etc/munge /run /var/lib/munge /var/spool; do
    mount -t tmpfs -o mode=755 tmpfs "$folder"
done
mkdir /run/munge /var/spool/slurmctld /var/spool/slurmd
unset "${!SLURM_@}" "${!SBATCH_@}"

ip link set lo up
ip address add 127.0.0.2/8 dev lo # glibc resolves no name while 127.0.0.1 is the only address

node=$(hostname -s)
for gpu in 0 1; do mknod /run/gpu$gpu c 1 3; done
echo "Name=gpu Type=fake File=/run/gpu[0-1]" >/etc/slurm/gres.conf
cat >/etc/slurm/slurm.conf <<CONF
ClusterName=eigenage
SlurmctldHost=$node(127.0.0.1)
StateSaveLocation=/var/spool/slurmctld
SlurmctldLogFile=/run/slurmctld.log
SlurmdLogFile=/run/slurmd.log
MailProg=/bin/true
# A requeued job waits this many seconds.
AuthInfo=cred_expire=5
# No cgroups, so memory requests are recorded but not enforced.
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=batch_sched_delay=0,sched_interval=1
# Finished jobs stay in squeue, where the tests read what they asked for.
MinJobAge=7200
# The node claims more than the machine may have.
SlurmdParameters=config_overrides
GresTypes=gpu
NodeName=$node NodeAddr=127.0.0.1 CPUs=8 RealMemory=100000 Gres=gpu:fake:2
PartitionName=unused Nodes=ALL Default=YES
PartitionName=cores Nodes=ALL
PartitionName=cards Nodes=ALL
CONF

mungekey --create
munged --syslog
slurmctld
slurmd
for _ in {1..150}; do
    if [[ $(sinfo --noheader --partition=cores --format=%t) == idle ]]; then
        EIGENAGE_TEST_CLUSTER=1 "$@"
        exit
    fi
    sleep 0.2
done
echo "The cluster did not start." >&2
tail /run/slurm*.log >&2
exit 1
