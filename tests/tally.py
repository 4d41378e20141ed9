"""Usage: tally.py JUNIT_FILE... Prints the totals, and fails if a test did."""

import sys
from xml.etree import ElementTree

passed = failed = 0
for path in sys.argv[1:]:
    for case in ElementTree.parse(path).iter("testcase"):
        outcomes = {child.tag for child in case}
        if outcomes & {"failure", "error"}:
            print("FAILED", case.get("classname", ""), case.get("name"))
            failed += 1
        elif "skipped" not in outcomes:
            passed += 1
print(f"{passed} passed, {failed} failed")
sys.exit(failed > 0 or passed == 0)
