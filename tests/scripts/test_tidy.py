import json
import tempfile
import unittest
from pathlib import Path

from linting.tidy import Unit, find_units, fingerprint


def fingerprint_in_new_folder(changes: dict[str, str]) -> str:
    files = {"a.cpp": '#include "b.hpp"\n', "b.hpp": "int b;  // NOLINT\n", ".clang-tidy": ""} | changes
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        for name, text in files.items():
            (root / name).write_text(text)
        return fingerprint(Unit(root / "a.cpp", [f"-I{root}"]), root, "19")


class Tidy(unittest.TestCase):
    def test_a_verdict_is_reused_only_for_the_same_input(self) -> None:
        original = fingerprint_in_new_folder({})
        self.assertEqual(fingerprint_in_new_folder({}), original)
        self.assertNotEqual(fingerprint_in_new_folder({"b.hpp": "int b;\n"}), original)
        self.assertNotEqual(fingerprint_in_new_folder({".clang-tidy": "Checks: '*'"}), original)

    def test_a_source_built_for_two_abis_is_checked_once(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            root = Path(folder).resolve()
            (root / "build").mkdir()
            entries = [
                {"file": f"{root}/{name}", "command": f"g++ -DABI={abi} -Werror -isystem /x -o a.o -c a.cpp"}
                for abi in ("one", "two")
                for name in ("a.cpp", f"build/{abi}/generated.cpp")
            ]
            (root / "build/compile_commands.json").write_text(json.dumps(entries))
            units = find_units(root, root / "build", [root / "a.cpp"])
        flags = ["-DABI=one", "-isystem", "/x"]
        self.assertEqual(units, [Unit(root / "a.cpp", flags), Unit(root / "build/one/generated.cpp", flags)])


if __name__ == "__main__":
    unittest.main()
