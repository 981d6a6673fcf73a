"""Crawl real site software on loopback, and measure how many requests are waste.

Each program is set up from Debian's package in a temporary folder, behind an Apache of its own:

    apt-get install --no-install-recommends apache2 libapache2-mod-php php-cli php-sqlite3 \\
        php-mysql php-intl mariadb-server mediawiki wordpress wordpress-theme-twentytwentyone \\
        dokuwiki

A request is of use if it is the first for an article, for a list of articles, or for robots.txt
or a sitemap. All others are waste. With --keep, they are listed in each program's waste.txt.
"""

import os
import random
import re
import shutil
import socket
import subprocess
import sys
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from benchmarks.measure import Figure, fresh, mrcrawl
from benchmarks.weblab import free_port
from mrcrawl import Store

ARTICLES = 60
MOST_WASTE = 0.3
TOPICS = ["Bridges", "Ferries", "Harbours", "Mills", "Towpaths"]
WORDS = (
    "the council river landing repair plank spring survey stone lock gate water meadow path old "
    "new north south keeper barge cargo winter flood bank wall record parish tide mooring rope"
).split()
MODULES = "mpm_prefork authz_core alias dir mime autoindex env rewrite cgi".split()
APACHE = """
ServerName 127.0.0.1
Listen 127.0.0.1:{port}
PidFile {work}/apache.pid
DefaultRuntimeDir {work}
ErrorLog {work}/error.log
CustomLog {work}/access.log "%>s %r"
TypesConfig /etc/mime.types
DocumentRoot {work}/www
DirectoryIndex index.php
<Directory />
AllowOverride None
</Directory>
User www-data
Group www-data
LoadModule php_module {php}
AddHandler application/x-httpd-php .php
php_admin_flag allow_url_fopen off
php_admin_value disable_functions curl_exec,curl_multi_exec,fsockopen,stream_socket_client,mail
"""


class Article(NamedTuple):
    title: str
    topic: str
    text: str
    """It starts with a mark that no other text has."""


class Program(NamedTuple):
    apache: str
    """Its lines of Apache's configuration."""
    article: str
    lists: str
    """These two are patterns for the paths of useful requests."""


def articles():
    chance = random.Random(1)
    for number in range(ARTICLES):
        sentences = (" ".join(chance.choices(WORDS, k=14)).capitalize() + "." for _ in range(12))
        name = "".join(chance.choices("bdklmnrst", k=3)).title().replace("", "a")[1:]
        text = f"Mark{number:03}x. {' '.join(sentences)}"
        yield Article(f"{name} {WORDS[number % 30]} report", TOPICS[number % 5], text)


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    if done.returncode:
        sys.exit(f"{command[0]} failed:\n{done.stdout}{done.stderr}")


def serve(stack, address, *command):
    """Start a server, and wait until it listens."""
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    server = subprocess.Popen(list(map(str, command)), start_new_session=True, **quiet)
    stack.callback(server.wait)
    stack.callback(server.terminate)
    while server.poll() is None:
        with socket.socket(socket.AF_UNIX if isinstance(address, str) else socket.AF_INET) as probe:
            if probe.connect_ex(address) == 0:
                return
        time.sleep(0.1)
    sys.exit(f"{command[0]} did not start.")


def mediawiki(work, origin, _stack):
    home, settings = Path("/usr/share/mediawiki"), work / "LocalSettings.php"
    (work / "www").symlink_to(home)
    env = os.environ | {"MW_CONFIG_FILE": str(settings)}
    options = ["--dbtype=sqlite", f"--dbpath={work}/data", f"--confpath={work}", "--scriptpath="]
    options += [f"--server={origin}", f"--pass={os.urandom(12).hex()}", "--skins=Vector"]
    # The installer's checks would ask the server, which is not up yet.
    run("php", "-d", "allow_url_fopen=0", home / "maintenance/install.php", *options,
        "River wiki", "Admin", env=env)  # fmt: skip
    with settings.open("a") as file:
        file.write(
            "$wgPingback = false; $wgUseInstantCommons = false; $wgJobRunRate = 0;\n"
            f"$wgEnableEmail = false; $wgCacheDirectory = '{work}/cache';\n"
            '$wgArticlePath = "/index.php/$1";\n'
        )
    written = list(articles())
    pages = {"Main Page": " ".join(f"\n* [[:Category:{topic}]]" for topic in TOPICS)}
    pages |= {f"Category:{topic}": f"Reports on {topic.lower()}." for topic in TOPICS}
    for article, other in zip(written, written[7:] + written[:7], strict=True):
        pages[article.title] = (
            f"{article.text}\n== See also ==\n[[{other.title}]]\n[[Category:{article.topic}]]"
        )
    (work / "texts").mkdir()
    for title, text in pages.items():
        (work / "texts" / f"{title}.txt").write_text(text)
    run("php", home / "maintenance/importTextFiles.php", "--overwrite", "--rc",
        *sorted((work / "texts").iterdir()), env=env)  # fmt: skip
    run("php", home / "maintenance/runJobs.php", env=env)
    return Program(
        f"SetEnv MW_CONFIG_FILE {settings}",
        article=r"/index\.php/\w+_report",
        lists=r"/|/index\.php/(Main_Page|Category:\w+)",
    )


WP_CONFIG = """<?php
define('DB_NAME', 'test'); define('DB_USER', 'root'); define('DB_PASSWORD', '');
define('DB_HOST', 'localhost:{work}/db.sock'); $table_prefix = 'wp_';
define('WP_HOME', '{origin}'); define('WP_SITEURL', '{origin}');
define('WP_HTTP_BLOCK_EXTERNAL', true); define('DISABLE_WP_CRON', true);
define('AUTOMATIC_UPDATER_DISABLED', true); define('WP_DEFAULT_THEME', 'twentytwentyone');
$wp_filter['pre_http_request'][10][] =
    ['function' => fn() => new WP_Error('offline', 'offline'), 'accepted_args' => 0];
defined('ABSPATH') || define('ABSPATH', __DIR__ . '/');
require_once ABSPATH . 'wp-settings.php';
"""
WP_INSTALL = """<?php
define('WP_INSTALLING', true);
function wp_new_blog_notification() {}
function wp_install_defaults() {}
require __DIR__ . '/www/wp-load.php';
require ABSPATH . 'wp-admin/includes/upgrade.php';
wp_install('River news', 'admin', 'admin@example.org', true);
update_option('show_avatars', 0); update_option('ping_sites', '');
update_option('default_pingback_flag', 0);
$wp_rewrite->set_permalink_structure('/%year%/%monthnum%/%day%/%postname%/');
foreach (file(__DIR__ . '/articles.tsv') as $n => $line) {
    [$title, $topic, $text] = explode("\\t", $line);
    $post = wp_insert_post([
        'post_title' => $title, 'post_content' => $text, 'post_status' => 'publish',
        'post_author' => 1, 'post_category' => [wp_create_category($topic)],
        'post_date' => date('Y-m-d H:i:s', strtotime('2024-01-01') + $n * 3 * 86400),
    ]);
    foreach (['Thank you.', 'Good to know.'] as $comment) {
        wp_insert_comment([
            'comment_post_ID' => $post, 'comment_author' => 'Reader', 'comment_content' => $comment,
        ]);
    }
}
delete_option('rewrite_rules');
"""


def wordpress(work, origin, stack):
    database = ["--no-defaults", f"--datadir={work}/db", "--innodb-log-file-size=4M"]
    database += ["--user=root"] * (os.geteuid() == 0)
    run("mariadb-install-db", *database)
    serve(stack, f"{work}/db.sock", shutil.which("mariadbd") or "/usr/sbin/mariadbd", *database,
          f"--socket={work}/db.sock", "--skip-networking", "--skip-grant-tables")  # fmt: skip
    shutil.copytree("/usr/share/wordpress", work / "www", copy_function=_copy)
    (work / "www/wp-config.php").write_text(WP_CONFIG.format(work=work, origin=origin))
    (work / "articles.tsv").write_text("".join("\t".join(a) + "\n" for a in articles()))
    (work / "install.php").write_text(WP_INSTALL)
    run("php", work / "install.php")
    return Program(
        f"<Directory {work}/www>\nFallbackResource /index.php\n</Directory>",
        article=r"/\d+/\d+/\d+/[\w-]+-report/",
        lists=r"/((category|author)/\w+/)?(page/\d+/)?",
    )


def _copy(source, target):
    """Debian links some files to packages that need not be installed."""
    if Path(source).exists():
        shutil.copy(source, target)


def apache_index(work, _origin, _stack):
    for number, article in enumerate(articles()):
        folder = work / "www" / article.topic.lower() / str(2022 + number % 3)
        folder.mkdir(parents=True, exist_ok=True)
        page = f"<title>{article.title}</title><h1>{article.title}</h1><p>{article.text}"
        (folder / f"{article.title.replace(' ', '-')}.html").write_text(page)
    return Program(
        "Options +Indexes\nIndexOptions FancyIndexing HTMLTable NameWidth=*",
        article=r"/[\w/-]+\.html",
        lists=r"/([\w/]+/)?",
    )


def dokuwiki(work, _origin, _stack):
    www, data = work / "www", work / "data"
    shutil.copytree("/usr/share/dokuwiki", www, copy_function=_copy)
    shutil.copytree("/etc/dokuwiki", work / "conf", copy_function=_copy)
    for name in "pages attic media media_attic media_meta meta cache index locks tmp log".split():
        (data / name).mkdir(parents=True)
    (www / "inc/preload.php").write_text(f"<?php define('DOKU_CONF', '{work}/conf/');")
    (work / "conf/local.php").write_text(
        f"<?php $conf['savedir'] = '{data}'; $conf['useacl'] = 0; $conf['updatecheck'] = 0;"
        "$conf['indexdelay'] = 0; $conf['dnslookups'] = 0; $conf['basedir'] = '/';"
    )
    pages = {"start": "".join(f"  * [[{topic}]]\n" for topic in TOPICS)}
    for title, topic, text in articles():
        pages[topic.lower()] = pages.get(topic.lower(), "") + f"  * [[{title}]]\n"
        pages[title.lower().replace(" ", "_")] = f"====== {title} ======\n{text}"
    for name, text in pages.items():
        (data / "pages" / f"{name}.txt").write_text(text)
    return Program(
        "",
        article=r"/doku\.php\?id=\w+_report",
        lists=rf"/|/doku\.php\?id=(start|{'|'.join(TOPICS).lower()})",
    )


PROGRAMS = {f.__name__: f for f in (mediawiki, wordpress, apache_index, dokuwiki)}


def measure(name, work):
    port = free_port()
    with ExitStack() as stack:
        program = PROGRAMS[name](work, origin := f"http://127.0.0.1:{port}", stack)
        modules = Path("/usr/lib/apache2/modules")
        lines = [f"LoadModule {m}_module {modules}/mod_{m}.so" for m in MODULES]
        lines += [APACHE.format(work=work, port=port, php=max(modules.glob("libphp*.so")))]
        (work / "apache.conf").write_text("\n".join([*lines, program.apache, ""]))
        if os.geteuid() == 0:
            run("chown", "-hR", "www-data", work)
        command = ["/usr/sbin/apache2", "-DFOREGROUND", "-f", work / "apache.conf"]
        serve(stack, ("127.0.0.1", port), *command)
        mrcrawl("crawl", f"{origin}/", "-o", work / "crawl", "--delay", "0.01")
    return report(name, program, work)


def report(name, program, work):
    store, useful = Store(work / "crawl"), f"{program.article}|{program.lists}|.*(robots|sitemap).*"
    requests = Counter(line.split()[2] for line in (work / "access.log").read_text().splitlines())
    waste = requests - Counter(path for path in requests if re.fullmatch(useful, path))
    kept = Counter(
        mark
        for page in store.pages()
        if not page.duplicate_of
        and not re.fullmatch(program.lists, "/" + page.url.split("/", 3)[3])
        if len(marks := set(re.findall(r"Mark\d+x", page.text))) == 1
        for mark in marks
    )
    once, share = sum(count == 1 for count in kept.values()), waste.total() / requests.total()
    (work / "waste.txt").write_text("\n".join(sorted(waste.elements())))
    value = f"{share:.0%} of {requests.total()} requests; {once} of {ARTICLES} articles kept once"
    met = once == ARTICLES and share <= MOST_WASTE
    return Figure(name, value, f"{MOST_WASTE:.0%}, all kept once", met)


def waste(options, folder):
    """Wasted requests on real site software, which needs Debian's packages of it."""
    folder.chmod(0o755)
    for name in options.only or PROGRAMS:
        (work := fresh(folder / name)).mkdir()
        yield measure(name, work)
