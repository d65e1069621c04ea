from labkit.site import gallery_dir
from labkit.site.catalogue import get_inference_only_path, read_catalogue_entries


def test_catalogue_lists_inference_only_file_of_every_automaton():
    directory = gallery_dir()
    entries = {
        file: entry for file, entry in read_catalogue_entries(directory).items() if entry["kind"] == "nca"
    }
    assert entries
    for file, entry in entries.items():
        assert directory / entry["slim"] == get_inference_only_path(directory / file)
