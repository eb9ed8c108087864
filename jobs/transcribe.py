"""spark-submit jobs/transcribe.py INPUT... --warehouse DIR"""

import sys

from ner.cli.main import main

sys.exit(main(["run", "--only", "transcribe", *sys.argv[1:]]))
