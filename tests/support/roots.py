"""Root directories of other systems, and commands that run in them. Their mounts end with the command."""

from pathlib import Path

from harness import places

from .cluster import run

MOUNTS = 'for each in proc dev; do mkdir -p "$0/$each" && mount --rbind "/$each" "$0/$each" || exit; done'


def inside(root, *namespaces):
    """The start of a command line. The namespaces are options of unshare."""
    places.need_root("change the root directory")
    return ["unshare", "--mount", *namespaces, "sh", "-c", f'{MOUNTS}; exec chroot "$0" "$@"', root]


def make_debian(root, release, *options):
    """From this machine's own mirror."""
    places.need_root("make a Debian system")
    mirror = run(["apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian"]).split()[0]
    run([places.program("mmdebstrap"), "--quiet", "--dpkgopt=force-unsafe-io", *options, release, root, mirror])
    return Path(root)


def pack(kind, directory):
    """Makes the "deb" or the "tarball" of the present build."""
    return Path(run([places.ROOT / f"packaging/{kind}.sh", places.BUILD, directory]).strip())
