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
VERSION=3.4.2

fail() {
    echo "$1" >&2
    exit "${2:-1}"
}

[[ $# == 2 && $1 =~ ^(start|stop)$ ]] || fail "usage: hadoop-cluster.sh start|stop DIR" 2
action=$1 home=$(realpath -m "$2")
lib=$(realpath -m "${HADOOP_JARS:-$HOME/.cache/hadoop-$VERSION}")
[[ $home$lib =~ ^[A-Za-z0-9_./@+-]+$ ]] || fail "Hadoop needs plain names without spaces: $home, $lib" 2
command -v java >/dev/null || fail "Java is missing. On Debian: apt install openjdk-17-jre-headless"
java_home=$(dirname "$(dirname "$(realpath "$(command -v java)")")")
jvm="--add-opens=java.base/java.lang=ALL-UNNAMED -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Djava.net.preferIPv4Stack=true"
conf=$home/hadoop/etc/hadoop bin=$home/hadoop/bin
classpath="$conf:$lib/*"

fetch_jars() {
    [[ -f $lib/hadoop-streaming-$VERSION.jar ]] && return
    command -v mvn >/dev/null || fail "Maven is missing. On Debian: apt install maven"
    echo "Fetching Hadoop $VERSION into $lib" >&2
    {
        echo '<project><modelVersion>4.0.0</modelVersion><groupId>x</groupId><artifactId>x</artifactId><version>1</version><dependencies>'
        # The order matters: with MapReduce first, Maven leaves out two jars that the ResourceManager needs.
        for part in common hdfs hdfs-client yarn-server-{resourcemanager,nodemanager,timelineservice} \
            mapreduce-client-{app,jobclient} streaming; do
            echo "<dependency><groupId>org.apache.hadoop</groupId><artifactId>hadoop-$part</artifactId><version>$VERSION</version></dependency>"
        done
        echo '</dependencies></project>'
    } >"$home/pom.xml"
    mvn -q -B -f "$home/pom.xml" dependency:copy-dependencies -DincludeScope=runtime -DoutputDirectory="$lib.part" >&2
    mv -T "$lib.part" "$lib"
}

site() {
    local file=$conf/$1-site.xml setting
    shift
    {
        echo '<configuration>'
        for setting; do echo "<property><name>${setting%%=*}</name><value>${setting#*=}</value></property>"; done
        echo '</configuration>'
    } >"$file"
}

configure() {
    # The HDFS jar ships without its web pages; empty folders are enough for WebHDFS.
    mkdir -p "$bin" "$home/logs" "$conf"/webapps/{hdfs,datanode,static}
    ln -sf "$lib/hadoop-streaming-$VERSION.jar" "$home/hadoop/"
    site core fs.defaultFS=hdfs://127.0.0.1:8020 hadoop.tmp.dir="$home/data"
    site hdfs dfs.replication=1 dfs.namenode.http-address=127.0.0.1:9870 dfs.datanode.hostname=127.0.0.1 \
        dfs.datanode.address=127.0.0.1:9866 dfs.datanode.http.address=127.0.0.1:9864 dfs.datanode.ipc.address=127.0.0.1:9867 \
        dfs.client.block.write.locateFollowingBlock.{initial.delay.ms=10,retries=12} dfs.namenode.safemode.extension=0
    # Tasks do not inherit PATH, so they are pointed at this shell's Python.
    local python
    python=$(python3 -c 'import html, os, sys; print(html.escape(os.path.dirname(sys.executable)))')
    # memory.enforced=false leaves cgroups out, and so turns on YARN's own watch over a task's memory.
    site yarn yarn.resourcemanager.hostname=127.0.0.1 yarn.nodemanager.hostname=127.0.0.1 \
        yarn.nodemanager.aux-services=mapreduce_shuffle yarn.nodemanager.log-dirs="$home/logs/tasks" \
        yarn.nodemanager.resource.memory-mb=16384 yarn.nodemanager.vmem-check-enabled=false \
        yarn.nodemanager.resource.memory.enforced=false \
        yarn.nodemanager.force.path="$python:/usr/local/bin:/usr/bin:/bin" \
        yarn.nodemanager.disk-health-checker.enable=false yarn.application.classpath="$conf,$lib/*" \
        yarn.resourcemanager.scheduler.class=org.apache.hadoop.yarn.server.resourcemanager.scheduler.fifo.FifoScheduler \
        yarn.resourcemanager.nodemanagers.heartbeat-interval-ms=100
    site mapred mapreduce.framework.name=yarn mapreduce.application.classpath="$conf,$lib/*" \
        yarn.app.mapreduce.am.command-opts="$jvm -Xmx512m" mapreduce.admin.{map,reduce}.child.java.opts="$jvm" \
        yarn.app.mapreduce.am.scheduler.heartbeat.interval-ms=100 \
        mapreduce.jobhistory.jhist.format=json mapreduce.client.{progressmonitor,completion}.pollinterval=100
    cat >"$conf/log4j.properties" <<END
log4j.rootLogger=INFO,console
log4j.appender.console=org.apache.log4j.ConsoleAppender
log4j.appender.console.target=System.err
log4j.appender.console.layout=org.apache.log4j.PatternLayout
log4j.appender.console.layout.ConversionPattern=%d{ISO8601} %p %c{2}: %m%n
log4j.logger.org.apache.hadoop.util.NativeCodeLoader=ERROR
END
    cat >"$bin/hadoop" <<END
#!/bin/sh
case "\${0##*/} \$1" in
    "hadoop fs" | "hdfs dfs") main=fs.FsShell ;;
    "hadoop jar") main=util.RunJar ;;
    "hadoop version") main=util.VersionInfo ;;
    "hdfs getconf") main=hdfs.tools.GetConf ;;
    "mapred job") main=mapred.JobClient ;;
    "yarn application") main="yarn.client.cli.ApplicationCLI application" ;;
    *) echo "\${0##*/} \$1 is not available here" >&2; exit 2 ;;
esac
shift
exec java $jvm -cp '$classpath' org.apache.hadoop.\$main "\$@"
END
    chmod +x "$bin/hadoop"
    for name in hdfs mapred yarn; do ln -sf hadoop "$bin/$name"; done
}

daemon() {
    # shellcheck disable=SC2086 # $jvm is a list of options
    JAVA_HOME=$java_home HADOOP_HOME=$home/hadoop setsid java $jvm -Xmx512m -cp "$classpath" "org.apache.hadoop.$1" \
        >"$home/logs/${1##*.}.log" 2>&1 </dev/null &
    echo $! >>"$home/pids"
}

await() {
    for _ in {1..240}; do
        curl -s --noproxy '*' "http://127.0.0.1:$1" | grep "$2" >/dev/null && return
        sleep 0.5
    done
    stop
    fail "Hadoop did not start; see $home/logs"
}

start() {
    command -v curl >/dev/null || fail "curl is missing. On Debian: apt install curl"
    if curl -s -m 2 --noproxy '*' -o /dev/null http://127.0.0.1:9870; then
        fail "Port 9870 is taken: is a cluster already running?"
    fi
    mkdir -p "$home"
    : >"$home/pids"
    fetch_jars
    configure
    # shellcheck disable=SC2086
    [[ -d $home/data/dfs/name ]] ||
        java $jvm -cp "$classpath" org.apache.hadoop.hdfs.server.namenode.NameNode -format >"$home/logs/format.log" 2>&1
    daemon hdfs.server.namenode.NameNode
    daemon hdfs.server.datanode.DataNode
    daemon yarn.server.resourcemanager.ResourceManager
    daemon yarn.server.nodemanager.NodeManager
    await '9870/jmx?qry=Hadoop:service=NameNode,name=FSNamesystemState' '"NumLiveDataNodes" : 1'
    await '9870/jmx?qry=Hadoop:service=NameNode,name=FSNamesystemState' '"FSState" : "Operational"'
    await 8088/ws/v1/cluster/metrics '"activeNodes":1'
    echo "export PATH=$bin:\"\$PATH\" HADOOP_HOME=$home/hadoop HADOOP_CONF_DIR=$conf"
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
