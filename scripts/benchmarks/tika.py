"""`mrcrawl parse` on long PDFs, beside one warm thread of Apache Tika. It needs Java and Maven."""

import subprocess
import sys

from benchmarks.measure import Figure, mrcrawl, scaled, timed

VERSION = "3.2.3"
FILES = 120
TARGET = 1.3
POM = f"""<project><modelVersion>4.0.0</modelVersion>
<groupId>bench</groupId><artifactId>tika</artifactId><version>1</version><dependencies>
<dependency><groupId>org.apache.tika</groupId><artifactId>tika-core</artifactId>
<version>{VERSION}</version></dependency>
<dependency><groupId>org.apache.tika</groupId><artifactId>tika-parser-pdf-module</artifactId>
<version>{VERSION}</version></dependency></dependencies></project>"""
PEER = """
import java.lang.management.ManagementFactory;
import java.nio.file.Path;

public class Peer {
    public static void main(String[] files) throws Exception {
        var tika = new org.apache.tika.Tika();
        tika.setMaxStringLength(-1);
        var thread = ManagementFactory.getThreadMXBean();
        for (int pass = 0; pass < 2; pass++) {
            long wall = System.nanoTime(), cpu = thread.getCurrentThreadCpuTime(), characters = 0;
            for (String file : files) characters += tika.parseToString(Path.of(file)).length();
            wall = System.nanoTime() - wall;
            cpu = thread.getCurrentThreadCpuTime() - cpu;
            System.out.println(wall / 1e9 + " " + cpu / 1e9 + " " + characters);
        }
    }
}
"""


def by_tika(files, folder):
    """The seconds and CPU seconds of a second pass. The first has warmed the JVM."""
    (folder / "pom.xml").write_text(POM)
    (folder / "Peer.java").write_text(PEER)
    timed(["mvn", "-B", "dependency:copy-dependencies", "-DoutputDirectory=jars"], cwd=folder)
    words = ["java", "-cp", folder / "jars/*", folder / "Peer.java", *files]
    done = subprocess.run(words, capture_output=True, text=True)
    if done.returncode or done.stdout.endswith(" 0\n"):
        sys.exit(f"Tika read nothing:\n{done.stderr[-2000:]}")
    return map(float, done.stdout.split()[-3:-1])


def tika(options, folder):
    """Long PDFs through `mrcrawl parse`, beside one warm thread of Tika."""
    if not (distinct := sorted(options.pdfs.glob("*.pdf")) if options.pdfs else []):
        sys.exit("tika needs --pdfs, a folder with PDF files.")
    files = [distinct[n % len(distinct)] for n in range(scaled(FILES, options))]
    seconds, cpu_seconds = by_tika(files, folder)
    ours = mrcrawl("parse", "--ocr-pages=0", *files)
    ratio = seconds / ours.seconds
    yield Figure(f"`parse` {len(files)} PDFs, with its start", str(ours))
    result = f"**{ratio:.1f} times** its {seconds:.1f} s, {cpu_seconds:.1f} CPU s"
    what = f"Against one warm thread of Tika {VERSION}"
    yield Figure(what, result, f"{TARGET} times", ratio >= TARGET)
