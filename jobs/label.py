"""spark-submit jobs/label.py --warehouse DIR"""

import sys

from ner.cli.main import main

sys.exit(main(["run", "--only", "label", *sys.argv[1:]]))
