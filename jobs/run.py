"""spark-submit jobs/run.py INPUT... --warehouse DIR"""

import sys

from ner.cli.main import main

sys.exit(main(["run", *sys.argv[1:]]))
