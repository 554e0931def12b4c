"""Running joblib's work on a Dask cluster."""

from __future__ import annotations

from typing import Any

from joblib import parallel_config


def _identity(value: Any) -> Any:
    return value


class _RecoverableClient:
    """A client that sends data as a task, which Dask can run again if its worker is lost."""

    def __init__(self, client: Any) -> None:
        self._client = client

    def __getattr__(self, name: str) -> Any:
        return getattr(self._client, name)

    async def scatter(self, data: Any, **_: Any) -> Any:
        return self._client.submit(_identity, data, pure=False)


def on_cluster(client: Any) -> parallel_config:
    """Return a context in which joblib uses a Dask cluster, and survives the loss of a worker.

    ``joblib.parallel_config(backend="dask")`` works too, but it keeps the only copy of each large
    argument on one worker, so the whole search fails if that worker ends.

    Parameters
    ----------
    client : dask.distributed.Client
        Connected to the cluster.
    """
    return parallel_config(backend="dask", client=_RecoverableClient(client))
