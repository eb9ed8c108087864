"""spark-submit jobs/clean.py --warehouse DIR"""

import sys

from ner.cli.main import main

sys.exit(main(["run", "--only", "clean", *sys.argv[1:]]))
