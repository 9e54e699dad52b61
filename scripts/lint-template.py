"""Lints SAM and CloudFormation templates, and fails on any warning or error.

This calls cfn-lint's library because the command in its conda-forge package does not start.
"""

import sys
from pathlib import Path

from cfnlint.api import lint_file

failed = False
for template in map(Path, sys.argv[1:]):
    matches = lint_file(template)
    for match in matches:
        print(f"{template}:{match.linenumber}: {match.rule.id} {match.message}")
    if matches:
        failed = True
    else:
        print(f"{template} is valid")
sys.exit(failed)
