"""spark-submit jobs/stance.py --warehouse DIR"""

import sys

from ner.cli.main import main

# In IPython, where some managed clusters run this file, even sys.exit(0) is reported as an exception.
if exit_status := main(["run", "--only", "stance", *sys.argv[1:]]):
    sys.exit(exit_status)
