"""Copies the bundled pages into a user's site, without replacing what the user wrote or edited."""

import hashlib
import html
import logging
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from msgspec import Struct, field

from labkit.errors import UserError, format_site_command
from labkit.io.files import back_up_file, is_contained_path, remove_files, write_atomic
from labkit.io.records import read_record, write_record
from labkit.site.csp import HEADERS_FILE_NAME, is_bundled_page, strip_csp_exemptions, write_csp_exemptions

MANIFEST_FILE_NAME = ".pages.json"
MANIFEST_FORMAT = 2
SOURCE_DIRECTORY_NAME = "src"  # pages load the bundles that are built from it, so a site does not need it
_PREVIEW_ATTRIBUTE = b'property="og:image" content="'
log = logging.getLogger(__name__)


class SiteManifest(Struct):
    """`.pages.json`. Format 1 had only `pages`.

    Attributes:
        file_hashes: The hash of each bundled file as it was written.
        release_hash: One hash of all the files of that release.
        url: Where the site is published.
        moved_pages: The name that a bundled page has here, if a page of the user's has its usual name.
        previous_url: In a source checkout, the URL that pages may still hold while `url` is being applied.
    """

    format_version: int = field(name="format", default=MANIFEST_FORMAT)
    file_hashes: dict[str, str] = field(name="pages", default_factory=dict)
    release_hash: str = field(name="release", default="")
    url: str = field(name="url", default="")
    moved_pages: dict[str, str] = field(name="moved", default_factory=dict)
    previous_url: str | None = field(name="previousUrl", default=None)


def get_pages_directory() -> Path:
    """Return the bundled site: inside the package once installed, beside it in a source checkout."""
    package = Path(__file__).resolve().parents[1]
    return package / "web" if (package / "web").is_dir() else package.parent / "web"


def get_page_path(site_directory: Path, page: str) -> Path:
    """Return where a bundled page is: `index.html` is `laboratory.html` if the user has their own."""
    return site_directory / _read_manifest(site_directory).moved_pages.get(page, page)


def copy_pages(site_directory: Path, *, force: bool = False, url: str | None = None) -> list[Path]:
    """Write the bundled files that are missing or outdated, and delete the unedited ones that are obsolete.

    Pages, scripts and styles work only with others of their release, so a site of another release is not
    upgraded at all if one of them was edited.

    Args:
        site_directory: The site.
        force: Replace edited files too, keeping a backup of each.
        url: The result of `normalize_site_url`, "" for no URL, or None to keep the stored one.

    Returns:
        The files that were kept because the user edited them.
    """
    manifest = _read_manifest(site_directory)
    url = manifest.url if url is None else url
    if site_directory.resolve() == get_pages_directory():
        edited_names = []
        _update_checkout(site_directory, manifest, url)
    else:
        edited_names = _update_site(site_directory, manifest, url, force)
    write_csp_exemptions(site_directory, get_pages_directory() / SOURCE_DIRECTORY_NAME)
    return [site_directory / name for name in edited_names]


def _update_checkout(site_directory: Path, manifest: SiteManifest, url: str) -> None:
    """In a source checkout the pages are the originals, so only their URL is rewritten."""
    if manifest.previous_url is not None:  # complete an interrupted change first
        _apply_url(site_directory, manifest.url)
    if url != manifest.url:
        _write_manifest(site_directory, SiteManifest(url=url, previous_url=manifest.url))
        _apply_url(site_directory, url)
    elif not (site_directory / MANIFEST_FILE_NAME).exists():
        _write_manifest(site_directory, manifest)


def _apply_url(site_directory: Path, url: str) -> None:
    files = _read_bundled_files()
    _write_files(site_directory, {name: _adapt_page(name, files[name], url, {}) for name in files})
    _write_manifest(site_directory, SiteManifest(url=url))


def _update_site(site_directory: Path, old: SiteManifest, url: str, force: bool) -> list[str]:
    bundled_files = _read_bundled_files()
    # With `force`, a page that the user wrote over a bundled one is an edit. One that was there first stays.
    moved_pages = {
        name: _get_alternative_name(name)
        for name, content in bundled_files.items()
        if _is_user_page(site_directory / name, content) and not (force and name in old.file_hashes)
    }
    expected_files = {
        moved_pages.get(name, name): _adapt_page(name, content, url, moved_pages)
        for name, content in bundled_files.items()
    }
    hash_content = cache(_hash_content)  # most files are not adapted, and are hashed twice
    release_listing = " ".join(name + hash_content(content) for name, content in bundled_files.items())
    new = SiteManifest(
        file_hashes={name: hash_content(content) for name, content in expected_files.items()},
        release_hash=hash_content(release_listing.encode()),
        url=url,
        moved_pages=moved_pages,
    )
    obsolete_names = [name for name in old.file_hashes if name not in expected_files | moved_pages]
    edited_names = [
        name
        for name in (*expected_files, *obsolete_names)
        if _is_edited(site_directory / name, expected_files.get(name), old.file_hashes.get(name))
    ]

    is_upgrade = bool(old.file_hashes) and old.release_hash != new.release_hash
    if force:
        for name in edited_names:
            log.info("Your %s is now %s.", name, back_up_file(site_directory / name).name)
        edited_names = []
    elif is_upgrade and any(map(_depends_on_release, edited_names)):
        _skip_upgrade(edited_names, is_url_changed=url != old.url)
        return edited_names
    elif edited_names:
        command = format_site_command(force=True)
        log.info("Kept your version of %s (%s restores the original).", ", ".join(edited_names), command)
    for name in sorted(moved_pages.keys() - old.moved_pages.keys()):
        log.info("%s is your own page, so ours is %s.", name, moved_pages[name])

    _write_files(
        site_directory, {name: expected_files[name] for name in expected_files if name not in edited_names}
    )
    remove_files(site_directory, [name for name in obsolete_names if name not in edited_names])
    for name in (*edited_names, *moved_pages):
        if name in old.file_hashes:
            new.file_hashes[name] = old.file_hashes[name]
    if new != old:
        _write_manifest(site_directory, new)
    return edited_names


def _skip_upgrade(edited_names: list[str], *, is_url_changed: bool) -> None:
    message = (
        f"The pages are from another release, and stay so because you edited {', '.join(edited_names)}. "
        f"{format_site_command(force=True)} upgrades them, and keeps a .bak of each edit."
    )
    if is_url_changed:
        raise UserError(f"The URL was not changed. {message}")
    log.info("%s", message)


def _read_bundled_files() -> dict[str, bytes]:
    """Read all but hidden files and sources and, in a checkout, its owner's models, URL and exemptions."""
    directory = get_pages_directory()
    manifest = _read_manifest(directory)
    urls = sorted(filter(None, (manifest.url, manifest.previous_url)), key=len, reverse=True)
    files = {}
    for path in sorted(directory.rglob("[!.]*")):
        relative_path = path.relative_to(directory)
        is_excluded = relative_path.parts[0] == SOURCE_DIRECTORY_NAME or relative_path.parent.parts == (
            "modelos",
        )
        if not is_excluded and path.is_file():
            content = _read_content(path)
            for url in urls:
                content = content.replace(_PREVIEW_ATTRIBUTE + html.escape(url).encode(), _PREVIEW_ATTRIBUTE)
            files[relative_path.as_posix()] = content
    return files


def _adapt_page(name: str, content: bytes, url: str, moved_pages: dict[str, str]) -> bytes:
    """Prefix the preview image of an HTML file with `url`, and redirect its links to the moved pages."""
    if not name.endswith(".html"):
        return content
    for usual_name, new_name in moved_pages.items():
        content = content.replace(f'href="{usual_name}'.encode(), f'href="{new_name}'.encode())
    return content.replace(_PREVIEW_ATTRIBUTE, _PREVIEW_ATTRIBUTE + html.escape(url).encode())


def _is_user_page(path: Path, bundled_content: bytes) -> bool:
    """Return True if `path` is an unrelated page with the name of a bundled one, not an edited copy."""
    if path.suffix != ".html" or not path.is_file():
        return False
    return is_bundled_page(bundled_content) and not is_bundled_page(path.read_bytes())


def _get_alternative_name(name: str) -> str:
    return "laboratory.html" if name == "index.html" else f"laboratory-{name}"


def _is_edited(path: Path, expected_content: bytes | None, old_hash: str | None) -> bool:
    return path.is_file() and not any(
        content == expected_content or _hash_content(content) == old_hash for content in _read_variants(path)
    )


def _depends_on_release(name: str) -> bool:
    """Images, models, `_headers` and the 404 page work with any release."""
    return name.endswith((".html", ".js", ".css")) and name != "404.html" and not name.startswith("modelos/")


def _write_files(site_directory: Path, files: dict[str, bytes]) -> None:
    for name, content in files.items():
        path = site_directory / name
        if not path.is_file() or content not in _read_variants(path):
            write_atomic(path, content)


def _read_manifest(site_directory: Path) -> SiteManifest:
    """Without a readable manifest, every file that differs from the bundled one counts as edited."""
    try:
        manifest = read_record(site_directory / MANIFEST_FILE_NAME, SiteManifest, MANIFEST_FORMAT)
    except UserError:
        return SiteManifest()
    manifest.file_hashes = {
        name: value for name, value in manifest.file_hashes.items() if is_contained_path(name)
    }
    manifest.moved_pages = {name: _get_alternative_name(name) for name in manifest.moved_pages}
    return manifest


def _write_manifest(site_directory: Path, manifest: SiteManifest) -> None:
    write_record(site_directory / MANIFEST_FILE_NAME, manifest)


def _read_content(path: Path) -> bytes:
    return strip_csp_exemptions(path.read_bytes()) if path.name == HEADERS_FILE_NAME else path.read_bytes()


def _read_variants(path: Path) -> Iterator[bytes]:
    """Yield a file as it is and with LF line endings, since a checkout by Git for Windows is not an edit."""
    content = _read_content(path)
    yield content
    yield content.replace(b"\r\n", b"\n")


def _hash_content(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
