"""For Airflow 3, on workers that have `plenary` on their PATH."""

import datetime

from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import DAG

ENV_OPTIONS = {"env": {"WAREHOUSE": "/srv/plenary/warehouse"}, "append_env": True}

with DAG("plenary", schedule="17 5 * * *", start_date=datetime.datetime(2027, 1, 1), catchup=False, max_active_runs=1):
    update = BashOperator(
        task_id="update",
        # Exit status 3 means a finished run with rejects, which the next task lists.
        bash_command='plenary update --warehouse "$WAREHOUSE" || test $? -eq 3',
        retries=2,
        retry_delay=datetime.timedelta(minutes=30),
        **ENV_OPTIONS,
    )
    update >> BashOperator(task_id="status", bash_command='plenary status --warehouse "$WAREHOUSE"', **ENV_OPTIONS)
