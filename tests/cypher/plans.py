"""Reading Neo4j's plans, to tell whether a statement looks through the user's graph."""

import re

LABEL_OR_TYPE = re.compile(r":`?(\w+)")


def operators(plan):
    yield plan
    for child in plan.get("children", []):
        yield from operators(child)


def foreign_scans(plan):
    """The operators that find nodes or relationships other than by a label or type of ours."""
    found = []
    for operator in operators(plan):
        kind, details = operator["operatorType"], operator["args"].get("Details", "")
        if "Scan" in kind or "Seek" in kind:
            names = LABEL_OR_TYPE.findall(details.partition(" WHERE ")[0])
            if not names or not all(name.lower().startswith("graphrag") for name in names):
                found.append(f"{kind} {details}")
    return found


def profile(driver, statement, parameters):
    return driver.execute_query(f"PROFILE {statement}", parameters).summary.profile


def database_hits(plan):
    return sum(operator.get("dbHits", 0) for operator in operators(plan))
