"""Files by key, on a disk or on S3, and the append-only log."""

import os

from dask_al.storage.disk import Disk
from dask_al.storage.folder import Folder, PathLike, is_s3, local_path


def open_folder(place: PathLike) -> Folder:
    """The folder at a path or an s3:// URL. It need not exist."""
    if is_s3(place):
        from dask_al.storage.bucket import Bucket

        return Bucket.of(os.fspath(place))
    return Disk(local_path(place).resolve())  # workers may have another working directory
