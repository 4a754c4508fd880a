"""Credentials, region and endpoint from AWS's usual chain, as botocore finds them."""

import threading
from functools import lru_cache
from typing import Any

from botocore.configprovider import ConfiguredEndpointProvider
from botocore.exceptions import BotoCoreError, ClientError
from botocore.session import Session

from dask_al.core.errors import InputError

Variables = frozenset[tuple[str, str]]

_LOCK = threading.Lock()  # a session is not safe to share between threads


def aws_config(variables: Variables) -> frozenset[tuple[str, str]]:
    """obstore's settings. `variables` are those of the environment, and only key the cache."""
    try:
        with _LOCK:
            credentials, config = _looked_up(variables)
        if credentials is not None:
            keys = credentials.get_frozen_credentials()  # renews temporary ones when they are due
            config = config | {
                "access_key_id": keys.access_key,
                "secret_access_key": keys.secret_key,
                "session_token": keys.token,
            }
    except (BotoCoreError, ClientError) as error:
        raise InputError(f"Cannot get credentials for S3: {error}") from None
    return frozenset((name, value) for name, value in config.items() if value)


@lru_cache(maxsize=4)
def _looked_up(variables: Variables) -> tuple[Any, dict[str, Any]]:
    given, session = dict(variables), Session()
    profile = session.get_scoped_config()
    endpoint = ConfiguredEndpointProvider(session.full_config, profile, "s3").provide()
    config = {
        "region": given.get("AWS_REGION") or session.get_config_variable("region"),
        "endpoint": given.get("AWS_ENDPOINT") or endpoint,
        "ca_bundle": session.get_config_variable("ca_bundle"),
    }
    if given.get("AWS_SKIP_SIGNATURE", "").lower() in ("true", "1", "yes", "on"):
        return None, config
    if (credentials := session.get_credentials()) is None:
        raise InputError(
            "Found no credentials for S3. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or "
            "AWS_PROFILE for a profile in ~/.aws. For a public bucket, set AWS_SKIP_SIGNATURE=true."
        )
    return credentials, config
