"""spark-submit jobs/update.py --warehouse DIR"""

import sys

from ner.cli.main import main

sys.exit(main(["update", *sys.argv[1:]]))
