"""spark-submit jobs/tag.py --warehouse DIR"""

import sys

from ner.cli.main import main

sys.exit(main(["run", "--only", "tag", *sys.argv[1:]]))
