#!/usr/bin/env bash
# Real HDFS and YARN on one Linux machine, from Maven artifacts. Needs Java 17, Maven, curl and Python.
#
#   eval "$(scripts/hadoop-cluster.sh start DIR)"   starts it, and points this shell at it
#   scripts/hadoop-cluster.sh stop DIR              stops it; HDFS keeps its files in DIR
#
# The first start fetches Hadoop's jars into $HADOOP_JARS, by default under ~/.cache.
# For tests and trials only: anyone who reaches it can run programs as you. It uses Hadoop's usual
# ports on 127.0.0.1, but the shuffle service (13562) listens on every address, and a running job's
# master may too.
set -euo pipefail
# shellcheck source=hadoop/common.sh
source "$(dirname "$(realpath "$0")")/hadoop/common.sh"

[[ $# == 2 && $1 =~ ^(start|stop)$ ]] || fail "usage: hadoop-cluster.sh start|stop DIR" 2
action=$1 home=$(realpath -m "$2")
[[ $home$lib =~ ^[A-Za-z0-9_./@+-]+$ ]] || fail "Hadoop needs plain names without spaces: $home, $lib" 2
conf=$home/hadoop/etc/hadoop jars=$lib
classpath="$conf:$jars/*"

configure() {
    properties core-site fs.defaultFS=hdfs://127.0.0.1:8020 hadoop.tmp.dir="$home/data"
    properties hdfs-site dfs.replication=1 dfs.namenode.http-address=127.0.0.1:9870 dfs.datanode.hostname=127.0.0.1 \
        dfs.datanode.address=127.0.0.1:9866 dfs.datanode.http.address=127.0.0.1:9864 dfs.datanode.ipc.address=127.0.0.1:9867 \
        dfs.client.block.write.locateFollowingBlock.{initial.delay.ms=10,retries=12} dfs.namenode.safemode.extension=0
    # Tasks do not inherit PATH, so they are pointed at this shell's Python.
    local python
    python=$(python3 -c 'import html, os, sys; print(html.escape(os.path.dirname(sys.executable)))')
    # The memory on offer is bookkeeping: a small task uses far less than its container.
    # A browser would not pass the check of virtual memory.
    yarn_site yarn.resourcemanager.hostname=127.0.0.1 yarn.nodemanager.hostname=127.0.0.1 \
        yarn.nodemanager.vmem-check-enabled=false \
        yarn.nodemanager.log-dirs="$home/logs/tasks" yarn.nodemanager.resource.memory-mb=32768 \
        yarn.nodemanager.force.path="$python:/usr/local/bin:/usr/bin:/bin" \
        yarn.resourcemanager.scheduler.class=org.apache.hadoop.yarn.server.resourcemanager.scheduler.fifo.FifoScheduler \
        yarn.resourcemanager.nodemanagers.heartbeat-interval-ms=100
    mapred_site
}

daemon() {
    # shellcheck disable=SC2086 # $JVM is a list of options
    env "$ARENAS" JAVA_HOME="$(java_home)" HADOOP_HOME="$home/hadoop" \
        setsid java $JVM -Xmx512m -cp "$classpath" "org.apache.hadoop.$1" >"$home/logs/${1##*.}.log" 2>&1 </dev/null &
    echo $! >>"$home/pids"
}

ask() { curl -s -m 5 --noproxy '*' "http://127.0.0.1:$1"; }

start() {
    need java:openjdk-17-jre-headless curl:curl
    if ask 9870 >/dev/null; then fail "Port 9870 is taken: is a cluster already running?"; fi
    mkdir -p "$home/logs"
    : >"$home/pids"
    install_hadoop
    configure
    # shellcheck disable=SC2086
    [[ -d $home/data/dfs/name ]] ||
        java $JVM -cp "$classpath" org.apache.hadoop.hdfs.server.namenode.NameNode -format >"$home/logs/format.log" 2>&1
    daemon hdfs.server.namenode.NameNode
    daemon hdfs.server.datanode.DataNode
    daemon yarn.server.resourcemanager.ResourceManager
    daemon yarn.server.nodemanager.NodeManager
    if ! await_workers 1; then
        stop
        fail "Hadoop did not start; see $home/logs"
    fi
    echo "export PATH=$home/hadoop/bin:\"\$PATH\" HADOOP_HOME=$home/hadoop HADOOP_CONF_DIR=$conf"
}

# After a reboot, a recorded number may belong to some other process.
is_ours() { grep -qsaF "$conf:" "/proc/$1/cmdline"; }

stop() {
    [[ -s $home/pids ]] || return 0
    while read -r pid; do
        if is_ours "$pid"; then kill "$pid"; fi
    done <"$home/pids"
    while read -r pid; do
        while is_ours "$pid"; do sleep 0.2; done
    done <"$home/pids"
    rm "$home/pids"
}

"$action"
