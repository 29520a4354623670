"""DBOS on a worker. It has threads and a loop of its own, and passes each row to the worker's."""

import asyncio
import warnings
from collections.abc import Callable, Coroutine
from typing import Any, NoReturn

from dbos import DBOS, DBOSConfig, DBOSPortableJSONSerializer
from dbos._serialization import DefaultSerializer

from advpanel.queue.address import VERSION
from advpanel.queue.database import APPLICATION, QUEUE, WORKFLOW, Database
from advpanel.queue.messages import Ending

# A row that has killed this many workers is given to no other.
MOST_DEATHS = 3

Take = Callable[[str, object], Coroutine[Any, Any, Ending]]


def launch(
    database: Database, worker: str, jobs: int, take: Take, loop: asyncio.AbstractEventLoop
) -> None:
    """Call this from a thread, or DBOS adopts the caller's loop and later shuts its executor."""
    # A row names its own format, and DBOS unpickles on its word, whatever serializer is set.
    DefaultSerializer.deserialize = _refuse  # type: ignore[method-assign]
    config = DBOSConfig(
        name=APPLICATION,
        application_version=VERSION,
        executor_id=worker,
        system_database_engine=database.engine,
        serializer=DBOSPortableJSONSerializer(),
        run_migrations=False,
        enable_otlp=False,
    )
    dbos = DBOS(config=config)

    @DBOS.workflow(name=WORKFLOW, max_recovery_attempts=MOST_DEATHS - 1)
    async def row(job: object) -> object:
        taken = asyncio.run_coroutine_threadsafe(take(DBOS.workflow_id or "", job), loop)
        ending = await asyncio.wrap_future(taken)
        return ending.model_dump(mode="json")

    # A queue that is registered in the database would give every worker the same --jobs.
    dbos._registry._register_internal_queue(
        QUEUE, worker_concurrency=jobs, polling_interval_sec=0.1
    )
    DBOS.listen_queues([])
    with database.errors():
        DBOS.launch()


def take_over(database: Database) -> list[str]:
    """Put the rows of dead workers back in the queue. Returns the workers' ids."""
    if dead := database.sweep():
        with database.errors():
            DBOS.recover_workflows(dead)
    return dead


def halt() -> None:
    # A row that DBOS claims as it stops never starts, and is handed back with the others.
    warnings.filterwarnings("ignore", "coroutine .*start_workflow_task", RuntimeWarning)
    DBOS.destroy(destroy_registry=True)


def _refuse(cls: object, serialized_data: str) -> NoReturn:
    raise ValueError("A pickle is not accepted.")
