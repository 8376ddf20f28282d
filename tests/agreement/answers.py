"""A folder of generated files and OpenVINO's answers, so that a second run compiles nothing."""

import json
from pathlib import Path

from lpt.targets.runtime import LayerRun, RuntimeFailure

NO_MODEL_FAULT = ("missing", "timeout")


class Answers:
    def __init__(self, folder, openvino):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.openvino = openvino
        self._file = self.folder / "answers.jsonl"
        lines = self._file.read_bytes().splitlines() if self._file.exists() else []
        self._known = {entry["name"]: entry for entry in map(json.loads, lines)}

    def layers(self, case):
        """How OpenVINO runs the case, whose file is then in the folder."""
        entry = self._known.get(case.name)
        if not entry or entry["recipe"] != case.recipe:
            entry = self._known[case.name] = self._ask(case)
            with self._file.open("a", encoding="utf-8") as file:
                file.write(json.dumps(entry, ensure_ascii=False) + "\n")
        if "error" in entry:
            raise RuntimeFailure(*entry["error"])
        return [LayerRun(*fields) for fields in entry["layers"]]

    def _ask(self, case):
        entry = {"name": case.name, "recipe": case.recipe}
        try:
            return entry | {"layers": self.openvino.layers(case.save(self.folder))}
        except RuntimeFailure as error:
            if error.kind in NO_MODEL_FAULT:
                raise
            return entry | {"error": [error.kind, error.message]}
