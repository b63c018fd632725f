"""Answers a table that is too large for one process, on a Dask cluster.

python examples/dask_table.py questions.parquet answers [--scheduler=ADDRESS]

The table has `question` and `context` columns. The output is a folder of Parquet files that have
`answer` and `score` columns too. Needs: pip install "dask[dataframe,distributed]"
"""

import argparse

import dask
import dask.dataframe as dd
import pandas as pd
from dask.distributed import Client

from gebidaf import Reader


def with_answers(rows: pd.DataFrame, reader: Reader) -> pd.DataFrame:
    best = [answers[0] if answers else None for answers in reader.answer_many(rows)]
    return rows.assign(
        answer=pd.array([one and one.text for one in best], "string"),
        score=pd.array([one and one.score for one in best], "Float64"),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", help="a Parquet file, or a folder of them")
    parser.add_argument("output", help="a new folder")
    parser.add_argument("--model", default="bundled")
    parser.add_argument("--scheduler", help="a cluster's address; by default, a local cluster")
    parser.add_argument("--workers", type=int, default=2, help="of the local cluster")
    options = parser.parse_args()
    local = {"n_workers": options.workers, "threads_per_worker": 1, "dashboard_address": None}
    with Client(options.scheduler) if options.scheduler else Client(**local) as client:
        table = dd.read_parquet(options.table)
        table = table.repartition(npartitions=max(table.npartitions, 4 * options.workers))
        # The reader is sent to each worker once, and not with each partition.
        reader = dask.delayed(
            client.scatter(Reader.load(options.model), broadcast=True, hash=False)
        )
        columns = table.dtypes.to_dict() | {"answer": "string", "score": "Float64"}
        table.map_partitions(with_answers, reader, meta=columns).to_parquet(options.output)


if __name__ == "__main__":
    main()
