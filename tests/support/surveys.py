"""A survey's claims, in the shapes that tests ask about."""

import json

from rotulus.project.survey import survey


class Surveyed:
    def __init__(self, root):
        self.claims, self.commits, self.notices = survey(root)
        self.stack = {claim.object: claim for claim in self.claims if claim.kind == "stack"}
        last = {name: claim.evidence[-1] for name, claim in self.stack.items()}
        self.used = {name for name, item in last.items() if item.stance != "ends"}
        self.retired = {name: item.successor for name, item in last.items() if item.stance == "ends"}
        self.key = {name for name in self.used if self.stack[name].salience >= 0.7}
        self.commands = [claim for claim in self.claims if claim.kind == "command"]

    def best(self, scope=""):
        """The best command of each purpose."""
        leading = [claim for claim in self.commands if claim.scope == scope and claim.salience >= 0.9]
        return {claim.predicate: claim.object for claim in sorted(leading, key=lambda claim: claim.salience)}

    def story(self, name):
        return [(item.stance, item.ref) for item in self.stack[name].evidence]


def package(*development, **fields):
    """A package.json with these development dependencies."""
    return json.dumps({"name": "shop", "devDependencies": dict.fromkeys(development, "^1.0.0"), **fields}, indent=2)


def pyproject(*development, needs=(), more=""):
    project = f'[project]\nname = "shop"\ndependencies = {json.dumps(list(needs))}\n'
    return f"{project}\n[dependency-groups]\ndev = {json.dumps(development, indent=2)}\n\n{more}"


def workflow(*lines):
    steps = "".join(f"      - run: {line}\n" for line in lines)
    return {".github/workflows/ci.yml": f"on: push\njobs:\n  check:\n    steps:\n{steps}"}
