import pytest

from mrcrawl.base.errors import UsageError
from mrcrawl.store.namenodes import locate

SINGLE = {"fs.defaultFS": "hdfs://master:8020"}
HIGH_AVAILABILITY = {
    "fs.defaultFS": "hdfs://prod",
    "dfs.ha.namenodes.prod": "a, b",
    "dfs.namenode.rpc-address.prod.a": "one:8020",
    "dfs.namenode.rpc-address.prod.b": "two:8020",
    "dfs.namenode.http-address.prod.a": "one:50070",
    "dfs.namenode.http-address.prod.b": "0.0.0.0:50070",
}


def write_site(file, properties, extra=""):
    entries = "".join(
        f"<property><name> {name} </name><value>\n{value}\n</value></property>"
        for name, value in properties.items()
    )
    namespace = 'xmlns:xi="http://www.w3.org/2001/XInclude"'
    file.write_text(f"<configuration {namespace}><!-- a note -->{entries}{extra}</configuration>")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.delenv("HADOOP_CONF_DIR", raising=False)
    monkeypatch.setenv("HADOOP_HOME", str(tmp_path))
    monkeypatch.setenv("HADOOP_USER_NAME", "ann")
    (tmp_path / "etc/hadoop").mkdir(parents=True)
    return tmp_path / "etc/hadoop"


@pytest.mark.parametrize(
    ("site", "location", "uri"),
    [
        (SINGLE, "hdfs:///crawl/", "webhdfs://ann@master:9870/crawl"),
        (SINGLE, "HDFS://master:8020//a b", "webhdfs://ann@master:9870/a%20b"),
        (
            SINGLE | {"dfs.namenode.http-address": "0.0.0.0:1234"},
            "hdfs:///crawl",
            "webhdfs://ann@master:1234/crawl",
        ),
        (
            SINGLE | {"dfs.namenode.http-address": "web:1234"},
            "hdfs://other:8020/crawl",
            "webhdfs://ann@other:1234/crawl",
        ),
        (
            {"host": "master", "fs.default.name": "hdfs://${host}:9000"},
            "hdfs:///crawl",
            "webhdfs://ann@master:9870/crawl",
        ),
        (HIGH_AVAILABILITY, "hdfs:///crawl", "webhdfs://ann@one:50070,two:50070/crawl"),
        (HIGH_AVAILABILITY, "hdfs://prod/crawl", "webhdfs://ann@one:50070,two:50070/crawl"),
        (
            SINGLE
            | {"dfs.http.policy": "HTTPS_ONLY", "hadoop.security.authentication": "KERBEROS"},
            "hdfs:///crawl",
            "swebhdfs://master:9871/crawl?auth=kerberos",
        ),
        ({}, "hdfs://master/crawl", "webhdfs://ann@master:9870/crawl"),
        ({}, "hdfs://master:9870/crawl", "webhdfs://ann@master:9870/crawl"),
        ({}, "webhdfs://bob@one;two:14000/crawl", "webhdfs://bob@one:9870,two:14000/crawl"),
    ],
)
def test_a_location_becomes_one_that_needs_no_site_file(folder, site, location, uri):
    write_site(folder / "core-site.xml", site)
    assert locate(location).uri == uri

    (folder / "core-site.xml").unlink()
    assert locate(uri).uri == uri


def test_an_included_site_file_is_read(folder):
    write_site(folder / "shared.xml", SINGLE)
    write_site(folder / "core-site.xml", {}, '<xi:include href="shared.xml"/>')

    assert locate("hdfs:///crawl").name_nodes == ("master:9870",)


@pytest.mark.parametrize(
    ("location", "remedy"),
    [
        ("hdfs://crawl", "three slashes"),
        ("hdfs://master/", "name a folder"),
        ("hdfs://master/a/..", "name a folder"),
        ("hdfs:///crawl", "Set HADOOP_HOME"),
        ("webhdfs:///crawl", "name the name node"),
        ("hdfs://master/example.org:8080", "no colon"),
    ],
)
def test_a_wrong_location_gets_its_remedy(location, remedy):
    with pytest.raises(UsageError, match=remedy):
        locate(location)


def test_a_broken_site_file_is_named(folder):
    (folder / "hdfs-site.xml").write_text("<configuration>")

    with pytest.raises(UsageError, match=r"hdfs-site\.xml cannot be read"):
        locate("hdfs:///crawl")
