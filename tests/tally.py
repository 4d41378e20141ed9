"""Usage: tally.py JUNIT_FILE... Prints what was skipped and the totals, and fails if a test did."""

import sys
from collections import Counter
from xml.etree import ElementTree

passed = failed = 0
skipped = Counter()
for path in sys.argv[1:]:
    for case in ElementTree.parse(path).iter("testcase"):
        outcomes = {child.tag for child in case}
        if outcomes & {"failure", "error"}:
            print("FAILED", case.get("classname", ""), case.get("name"))
            failed += 1
        elif "skipped" in outcomes:
            skipped[case.find("skipped").get("message"), case.get("classname", "")] += 1
        else:
            passed += 1
for (reason, file), count in sorted(skipped.items(), key=str):
    print(f"SKIPPED {count} in {file}: {reason}")
print(f"{passed} passed, {failed} failed")
sys.exit(failed > 0 or passed == 0)
