# shellcheck shell=bash
# What the one-machine cluster and the cluster of nodes share. The caller sets:
#   home    the cluster's folder          lib    where Hadoop's jars are kept
#   conf    the site files' folder, and   jars   the jars' folder, both as Hadoop's processes see them
VERSION=3.4.2
# Options for a quick start and a small heap.
JVM="--add-opens=java.base/java.lang=ALL-UNNAMED -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Xms16m -XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote -XX:-PrintWarnings -Djava.net.preferIPv4Stack=true"
# Hadoop's own scripts give this to the daemons, and a node manager to its tasks.
ARENAS=MALLOC_ARENA_MAX=4
lib=$(realpath -m "${HADOOP_JARS:-$HOME/.cache/hadoop-$VERSION}")

fail() {
    echo "$1" >&2
    exit "${2:-1}"
}

# Each argument is COMMAND:DEBIAN_PACKAGE.
need() {
    local tool
    for tool; do
        command -v "${tool%:*}" >/dev/null || fail "${tool%:*} is missing. On Debian: apt install ${tool#*:}"
    done
}

java_home() { dirname "$(dirname "$(realpath "$(command -v java)")")"; }

fetch_jars() {
    [[ -f $lib/hadoop-streaming-$VERSION.jar ]] && return
    need mvn:maven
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

# Write a site file from its name and NAME=VALUE arguments.
properties() {
    local file=$home/hadoop/etc/hadoop/$1.xml setting
    shift
    {
        echo '<configuration>'
        for setting; do echo "<property><name>${setting%%=*}</name><value>${setting#*=}</value></property>"; done
        echo '</configuration>'
    } >"$file"
}

# memory.enforced=false leaves cgroups out, and so turns on YARN's own watch over a task's physical
# and virtual memory.
yarn_site() {
    properties yarn-site yarn.application.classpath="$conf,$jars/*" yarn.nodemanager.aux-services=mapreduce_shuffle \
        yarn.nodemanager.resource.memory.enforced=false yarn.nodemanager.disk-health-checker.enable=false "$@"
}

mapred_site() {
    properties mapred-site mapreduce.framework.name=yarn mapreduce.application.classpath="$conf,$jars/*" \
        yarn.app.mapreduce.am.command-opts="$JVM -Xmx512m" mapreduce.admin.{map,reduce}.child.java.opts="$JVM" \
        mapreduce.jobhistory.jhist.format=json "$@"
}

# Make $home/hadoop a HADOOP_HOME that lacks only its site files.
install_hadoop() {
    local root=$home/hadoop name
    fetch_jars
    # The HDFS jar ships without its web pages; empty folders are enough for WebHDFS.
    mkdir -p "$root"/{bin,etc/hadoop/webapps/{hdfs,datanode,static}}
    ln -sf "$jars/hadoop-streaming-$VERSION.jar" "$root/"
    cat >"$root/etc/hadoop/log4j.properties" <<END
log4j.rootLogger=INFO,console
log4j.appender.console=org.apache.log4j.ConsoleAppender
log4j.appender.console.target=System.err
log4j.appender.console.layout=org.apache.log4j.PatternLayout
log4j.appender.console.layout.ConversionPattern=%d{ISO8601} %p %c{2}: %m%n
log4j.logger.org.apache.hadoop.util.NativeCodeLoader=ERROR
END
    cat >"$root/bin/hadoop" <<END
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
exec java $JVM -Xmx256m \$HADOOP_CLIENT_OPTS -cp '$conf:$jars/*' org.apache.hadoop.\$main "\$@"
END
    chmod +x "$root/bin/hadoop"
    for name in hdfs mapred yarn; do ln -sf hadoop "$root/bin/$name"; done
}

# Wait until COUNT workers have joined. `ask PORT/PATH`, which the caller defines, asks the master.
await_workers() {
    local name_node='9870/jmx?qry=Hadoop:service=NameNode,name=FSNamesystemState'
    for _ in {1..600}; do
        [[ $(ask "$name_node") =~ \"NumLiveDataNodes\"\ :\ $1, ]] &&
            [[ $(ask "$name_node") =~ \"FSState\"\ :\ \"Operational\" ]] &&
            [[ $(ask 8088/ws/v1/cluster/metrics) =~ \"activeNodes\":$1[,}] ]] && return
        sleep 0.5
    done
    return 1
}
