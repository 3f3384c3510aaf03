"""The proxy in front of a real brat, and its access rules."""

import io
import tarfile
from urllib.parse import urlsplit

import pytest
import requests

from brat_assist.brat.launcher import launch_brat
from brat_assist.web.proxy.brat_proxy import MAX_FAILED_LOGINS_PER_MINUTE
from harness import (
    CITATIONS_ONLY,
    PASSWORD,
    PATENT,
    Annotator,
    ExternalBrat,
    Sidecar,
    fetch_brat,
    list_span_texts,
    read_ann_file,
    read_text_provenance,
    run_program,
    to_brat_json,
    wait_until,
    write_file,
)


@pytest.fixture(scope="module")
def ana(shared_sidecar):
    write_file(shared_sidecar.root / "secret.txt", "Unpublished. " + PATENT)
    write_file(shared_sidecar.root.parent / "outside" / "a.txt", "Beyond the collection.")
    (shared_sidecar.root / "link").symlink_to(shared_sidecar.root.parent / "outside")
    (shared_sidecar.root / "state-link").symlink_to(shared_sidecar.root / ".assist")
    write_file(shared_sidecar.root / "linked" / "keep", "").with_name("a.txt").symlink_to(
        shared_sidecar.root.parent / "outside" / "a.txt"
    )
    wait_until(lambda: read_text_provenance(shared_sidecar.root / "secret.txt"))
    return Annotator(shared_sidecar.url)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("plain", PATENT),
        ("windows", "\ufeff" + PATENT.replace(", ", ",\r\n")),
        ("a b/ü😀 & <x>", "😀 " + PATENT.replace(" et al", "\xa0et\x0cal")),
    ],
)
def test_brat_shows_exactly_what_was_written(shared_sidecar, ana, name, content):
    text = write_file(shared_sidecar.root / f"{name}.txt", content)
    wait_until(lambda: read_text_provenance(text))
    written = read_ann_file(text)
    reply = ana.send_action("getDocument", name)
    assert reply["messages"] == []
    assert reply["text"] == content
    assert (reply["entities"], reply["equivs"]) == to_brat_json(written)
    assert reply["entities"]


def test_the_provenance_record_survives_deleting_all_spans_and_done_finishes_the_document(shared_sidecar, ana):
    text = write_file(shared_sidecar.root / "life.txt", PATENT)
    provenance = wait_until(lambda: read_text_provenance(text))

    def wait_for_state(state):
        url = "/assist/api/documents?search=life"
        wait_until(lambda: ana.get(url).json()["documents"][0]["state"] == state)

    for id, *_ in ana.send_action("getDocument", "life")["entities"]:
        ana.send_action("deleteSpan", "life", id=id)
    ana.send_action("createComment", "life", id="sent:1", comment="my note")
    assert list_span_texts(text) == []
    assert read_text_provenance(text) == provenance
    wait_for_state("in progress")
    ana.mark("life", 0, 8, "Done")
    wait_for_state("finished")
    ana.send_action("deleteSpan", "life", id="E1")
    wait_for_state("in progress")


def test_a_text_imported_through_brat_gets_suggestions(shared_sidecar, ana):
    ana.post("importDocument", collection="/", docid="imported", text=PATENT)
    assert wait_until(lambda: list_span_texts(shared_sidecar.root / "imported.txt"))


@pytest.mark.parametrize("sid", ["", "0" * 56, "../../x"])
def test_nothing_is_read_or_written_without_a_login(shared_sidecar, ana, sid):
    cookies = {"sid": sid}
    for action in ["getDocument", "getCollectionInformation", "downloadFile", "downloadCollection", "createComment"]:
        form = {"action": action, "collection": "/", "document": "secret", "extension": "txt", "id": "sent:1"}
        reply = requests.post(f"{shared_sidecar.url}/ajax.cgi", data=form, cookies=cookies)
        assert reply.status_code == 401
        assert reply.json()["exception"] == "notAuthorised"
    assert requests.get(f"{shared_sidecar.url}/assist/api/documents", cookies=cookies).status_code == 401
    page = requests.get(f"{shared_sidecar.url}/assist/", cookies=cookies)
    assert urlsplit(page.url).path == "/assist/login"
    assert "secret" not in page.text
    assert requests.get(f"{shared_sidecar.url}/assist/api/health").status_code == 200


@pytest.mark.parametrize(
    "path",
    [
        "/data/secret.txt",
        "/config.py",
        "/standalone.py",
        "/static/%2e%2e/config_template.py",
        "/static/.",
        "/server/src/auth.py",
    ],
)
def test_only_listed_paths_are_served(ana, path):
    assert ana.get(path).status_code == 404


@pytest.mark.parametrize(
    "fields",
    [
        {"action": "getDocument", "collection": "/../outside/", "document": "a"},
        {"action": "getDocument", "collection": "/", "document": "../outside/a"},
        {"action": "getDocument", "collection": "/link/", "document": "a"},
        {"action": "getDocument", "collection": "/linked/", "document": "a"},
        {"action": "searchTextInCollection", "collection": "/linked/", "document": "b", "text": "Beyond"},
        {"action": "getCollectionInformation", "collection": "/.assist/"},
        {"action": "getCollectionInformation", "collection": "/state-link/"},
        {"action": "downloadFile", "collection": "/.assist/", "document": "ledger", "extension": "sqlite"},
        {"action": "downloadFile", "collection": "/", "document": "assist", "extension": "toml"},
        {"action": "downloadFile", "collection": "/", "document": "/etc/x", "extension": "txt"},
        {"action": "importDocument", "collection": "/", "docid": "../planted", "text": "x"},
        {"action": "importDocument", "docid": ".stats_cache", "text": "x"},
        {"action": "retrieveStored", "document": "a", "suffix": "svg/../../x"},
        {"action": "convert", "data": "x", "src": "y"},
    ],
)
def test_names_that_leave_the_collection_and_unlisted_actions_are_refused(ana, fields):
    assert ana.post(**fields).status_code == 403


def test_edits_require_a_same_origin_post(shared_sidecar, ana):
    edit = {"collection": "/", "document": "secret", "id": "T1001"}
    assert ana.get("/ajax.cgi", params={"action": "deleteSpan", **edit}).status_code == 405
    assert ana.post("deleteSpan", {"Origin": "http://elsewhere.example"}, **edit).status_code == 403
    assert ana.post("deleteSpan", {"Host": "elsewhere.example"}, **edit).status_code in (401, 403)
    assert "T1001\t" in str(read_ann_file(shared_sidecar.root / "secret.txt"))


def test_downloads_hold_documents_and_nothing_hidden(shared_sidecar, ana):
    download = ana.post("downloadFile", collection="/", document="secret", extension="ann")
    assert download.content == (shared_sidecar.root / "secret.ann").read_bytes()
    content = ana.post("downloadCollection", collection="/", include_conf="1").content
    with tarfile.open(fileobj=io.BytesIO(content)) as archive:
        names = archive.getnames()
    assert {"corpus/secret.txt", "corpus/secret.ann", "corpus/annotation.conf"} <= set(names)
    assert [name for name in names if ".assist" in name or name.endswith("/a.txt")] == []


def test_a_login_sets_a_new_strict_cookie_that_logout_invalidates(shared_sidecar):
    form = {"user": "ben", "password": PASSWORD}
    url = f"{shared_sidecar.url}/assist/login?next=//elsewhere.example"
    reply = requests.post(url, data=form, cookies={"sid": "a" * 56}, allow_redirects=False)
    assert reply.headers["Location"] == "/assist/"
    assert {"HttpOnly", "Path=/", "SameSite=Strict"} <= set(reply.headers["Set-Cookie"].split("; "))
    assert reply.cookies["sid"] != "a" * 56
    ben = Annotator(shared_sidecar.url, "ben")
    unrelated_first = {"Cookie": f'other={{"a":1}}; sid={ben.cookies["sid"]}'}
    assert ben.post("whoami", unrelated_first).json()["user"] == "ben"
    ben.post("logout")
    assert ben.get("/assist/api/documents").status_code == 401


def test_a_new_account_works_immediately_and_failed_logins_are_rate_limited(shared_sidecar):
    password = run_program("add-user", "cy", "--collection", shared_sidecar.root).stdout.strip()
    assert Annotator(shared_sidecar.url, "cy", password).post("whoami").json()["user"] == "cy"
    form = {"user": "cy", "password": "guess"}
    replies = [
        requests.post(f"{shared_sidecar.url}/assist/login", data=form) for _ in range(MAX_FAILED_LOGINS_PER_MINUTE + 1)
    ]
    assert replies[0].status_code == 401
    assert replies[-1].status_code == 429


def test_a_managed_brat_accepts_requests_only_from_the_proxy(root, collection):
    write_file(root / "a.txt", PATENT)
    with launch_brat(fetch_brat(), root, collection.accounts()) as client:
        assert client.fetch_static_file("index.xhtml").status_code == 200
        assert requests.get(f"{client.url}index.xhtml").status_code == 403
        assert requests.post(f"{client.url}ajax.cgi", data={"action": "whoami"}).status_code == 403


@pytest.mark.parametrize("location", ["team/patents", "linked"])
def test_the_proxy_serves_an_external_brat_under_a_sub_path(tmp_path, location):
    root = tmp_path / ("elsewhere" if location == "linked" else f"data/{location}")
    write_file(root / "assist.toml", CITATIONS_ONLY)
    write_file(tmp_path / "data" / "other" / "foreign.txt", "Another collection.")
    if location == "linked":
        (tmp_path / "data" / "other" / "linked").symlink_to(root)
    text = write_file(root / "a.txt", PATENT)
    with ExternalBrat(tmp_path, "/tools/brat") as brat, Sidecar(root, "--brat", brat.url) as sidecar:
        wait_until(lambda: read_text_provenance(text))
        ana = Annotator(sidecar.url)
        assert [item[2] for item in ana.post("getCollectionInformation", collection="/").json()["items"]] == ["a"]
        ana.mark("a", 0, 8)
        assert list_span_texts(text, "Mention") == ["DETAILED"]
        assert ana.send_action("getDocument", "../other/foreign")["exception"] == "refused"
        brat.stop()
        page = ana.get("/index.xhtml")
        assert page.status_code == 502


def test_a_removed_account_loses_access_immediately(shared_sidecar):
    run_program("add-user", "dee", "--collection", shared_sidecar.root, "--password-stdin", stdin=PASSWORD)
    dee = Annotator(shared_sidecar.url, "dee")
    assert dee.get("/assist/api/documents").status_code == 200
    run_program("remove-user", "dee", "--collection", shared_sidecar.root)
    assert dee.get("/assist/api/documents").status_code == 401


def test_finished_gold_can_be_read_and_not_edited(shared_sidecar, ana):
    write_file(shared_sidecar.root / "gold" / "assist.toml", "finished = true")
    ann = write_file(shared_sidecar.root / "gold" / "a.ann", "T1\tMention 0 8\tDETAILED\n")
    write_file(shared_sidecar.root / "gold" / "a.txt", PATENT)
    assert len(ana.send_action("getDocument", "gold/a")["entities"]) == 1
    assert "finished = false" in ana.send_action("deleteSpan", "gold/a", id="T1")["messages"][0][0]
    form = {"collection": "/gold/", "document": "a", "command": "reject", "span": "T1"}
    assert (
        requests.post(f"{shared_sidecar.url}/assist/api/review", form, cookies=ana.cookies).json()["outcome"]
        == "refused"
    )
    assert ann.read_text() == "T1\tMention 0 8\tDETAILED\n"


@pytest.mark.parametrize("with_conf", ["1", "0"])
def test_a_downloaded_directory_includes_its_inherited_configuration(shared_sidecar, ana, with_conf):
    local_conf = write_file(shared_sidecar.root / "team" / "batch" / "visual.conf", "[labels]\n[drawing]\n")
    parent_conf = write_file(shared_sidecar.root / "team" / "kb_shortcuts.conf", "X\tMention\n")
    content = ana.post("downloadCollection", collection="/team/batch/", include_conf=with_conf).content
    with tarfile.open(fileobj=io.BytesIO(content)) as archive:
        members = sorted((entry.name, archive.extractfile(entry).read()) for entry in archive)
    expected_paths = [
        shared_sidecar.root / "annotation.conf",
        parent_conf,
        shared_sidecar.root / "tools.conf",
        local_conf,
    ]
    assert members == [(f"batch/{path.name}", path.read_bytes()) for path in expected_paths if with_conf == "1"]


def test_only_a_lead_imports_through_brats_own_menu_and_never_into_finished_gold(shared_sidecar):
    write_file(shared_sidecar.root / "sealed" / "assist.toml", "finished = true")
    for user, directory, status in (("ben", "", 403), ("ana", "sealed/", 409), ("ana", "", 200)):
        reply = Annotator(shared_sidecar.url, user).post(
            "importDocument", collection=f"/{directory}", docid="menu", text="Hi."
        )
        assert reply.status_code == status
        assert (shared_sidecar.root / directory / "menu.txt").exists() == (status == 200)
