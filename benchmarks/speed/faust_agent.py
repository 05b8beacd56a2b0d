"""The plain way to watch spans with Faust: one a message, and an EWMA for each service.

It keeps them in a table, which survives a crash as the detector's state does, or in a dict. It
prints JSON with the CPU time from its first span to its last.
"""

import asyncio
import json
import sys
import time
from typing import Any

import faust

from rootward.settings.model import Settings

_ALPHA = 0.3


async def main(state: str, address: str, topic: str, count: str, folder: str) -> None:
    app: Any = faust.App(
        f"{topic}-{state}",
        broker=f"kafka://{address}",
        datadir=folder,
        topic_partitions=Settings().kafka.partitions,
        topic_disable_leader=True,
        web_enabled=False,
    )
    ewmas = app.Table("ewmas") if state == "table" else {}
    done: asyncio.Future[float] = asyncio.Future()

    async def watch(spans: Any) -> None:
        start, left = 0.0, int(count)
        async for span in spans:
            start = start or time.process_time()
            service, value = span["service"], span["time_ns"] - span["start_ns"]
            mean, variance, seen = ewmas.get(service, (value, 0.0, 0))
            deviation = value - mean
            variance = (1 - _ALPHA) * (variance + _ALPHA * deviation**2)
            ewmas[service] = mean + _ALPHA * deviation, variance, seen + 1
            if not (left := left - 1):
                await app.producer.flush()
                done.set_result(time.process_time() - start)

    app.agent(app.topic(topic, key_type=str))(watch)
    await app.start()
    seconds = await asyncio.wait_for(done, 600)
    counted = sum(seen for _, _, seen in ewmas.values())
    await app.stop()
    print(json.dumps({"seconds": seconds, "counted": counted}))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
