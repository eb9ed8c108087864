"""spark-submit jobs/read.py INPUT... --warehouse DIR"""

import sys

from ner.cli.main import main

sys.exit(main(["run", "--only", "read", *sys.argv[1:]]))
