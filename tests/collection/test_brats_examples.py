"""`setup` produces a working collection for each example configuration of brat."""

import shutil

from brat_assist.brat.conf import CONF_FILE_NAMES
from brat_assist.collection.annotate import annotate
from brat_assist.collection.configuration import apply, needed_changes
from brat_assist.collection.folder import Collection
from harness import CITATIONS_ONLY, Annotator, ExternalBrat, fetch_brat, write_file

TEXT = "See U.S. Pat. No. 5,123,456, and the '456 patent again.\n"


def copy_examples(data_directory):
    """Yield a collection for each directory with a `.conf` file, with the inherited files in its parent."""
    directories = {path.parent for name in CONF_FILE_NAMES for path in fetch_brat().glob(f"*/**/{name}")}
    for directory in sorted(directories):
        root = data_directory / "-".join(directory.relative_to(fetch_brat()).parts) / "corpus"
        write_file(root / "assist.toml", CITATIONS_ONLY)
        write_file(root / "a.txt", TEXT)
        for source in reversed([path for path in (directory, *directory.parents) if path in directories]):
            for name in CONF_FILE_NAMES:
                if (source / name).exists():
                    shutil.copy(source / name, root if source == directory else root.parent)
        yield root


def test_setup_produces_a_working_collection_for_every_example(tmp_path, collection):
    roots = list(copy_examples(tmp_path / "data"))
    assert len(roots) > 50
    with ExternalBrat(tmp_path) as brat:
        ana = Annotator(brat.url)
        for root in roots:
            name = str(root.relative_to(tmp_path / "data"))

            def fetch_collection_info(name=name):
                return ana.post("getCollectionInformation", collection=f"/{name}/").json()

            before = fetch_collection_info()
            with Collection(root) as example:
                for change in needed_changes(example):
                    apply(example, change)
                assert needed_changes(example) == [], name
                assert example.get_directory_config(root).describe_undeclared_types(example.settings.layers) is None, (
                    name
                )
                assert [outcome.document.problem for outcome in annotate(example)] == [None], name
                types = example.settings.types
            after, document_info = fetch_collection_info(), ana.send_action("getDocument", f"{name}/a")
            assert [
                message
                for message in after["messages"] + document_info["messages"]
                if message not in before["messages"]
            ] == [], name
            assert {span[1] for span in document_info["entities"]} == {"PatentCitation"}, name
            assert [
                comment for comment in document_info["comments"] if comment[1].endswith(("Error", "Warning"))
            ] == [], name
            declared = {entry["type"]: entry for entry in after["entity_types"] if entry}
            assert (
                types.to_configured_name("Confidence") in declared[types.to_configured_name("Citation")]["attributes"]
            ), name
