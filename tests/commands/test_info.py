"""skua-info, and through it the parameter files and the component loader."""

from support import CC, CommandTest

COMPONENT = """
struct host { long (*number)(const char*); const char* (*text)(const char*); };
struct offer { void* interface; const char* reason; };
struct offer skua_component_v1(struct host* host) {
  struct offer accept = {host, 0}, decline = {0, host->text("eager_limit")};
  return host->number("lanes") == LANES ? accept : decline;
}
"""


class Info(CommandTest):
    def setUp(self) -> None:
        super().setUp()
        self.prefix = self.folder / "odd [name]"
        self.copy_from_build(self.prefix, "bin/skua-info", "etc/skua/params.conf")
        self.info = self.folder / "link"
        self.info.symlink_to(self.prefix / "bin/skua-info")

    def lanes(self) -> str:
        return next(line for line in self.lines_of(self.info, "--params") if line.startswith("lanes ="))

    def test_each_source_overrides_the_one_before(self) -> None:
        self.assertEqual(self.lanes(), "lanes = 8  # default")
        site = self.write("odd [name]/etc/skua/params.conf", "lanes = 2\n")
        self.assertEqual(self.lanes(), f"lanes = 2  # {site}:1")
        own = self.write(".config/skua/params.conf", "# Mine\nlanes = 3\n")
        self.assertEqual(self.lanes(), f"lanes = 3  # {own}:2")
        self.environment["SKUA_LANES"] = "4"
        self.assertEqual(self.lanes(), "lanes = 4  # SKUA_LANES")

    def test_the_list_is_a_valid_parameter_file(self) -> None:
        own = self.write(".config/skua/params.conf", self.output_of(self.info, "--params"))
        self.assertIn(f"lanes = 8  # {own}", self.lanes())

    def test_components_load_or_say_why_not(self) -> None:
        components = self.write("odd [name]/lib/skua/components/broken.so", "not a library").parent
        source = self.write("component.c", COMPONENT)
        for name, flag in (
            ("willing", "-DLANES=8"),
            ("unwilling", "-DLANES=1"),
            ("old", "-Dskua_component_v1=v0 -DLANES=8"),
        ):
            self.output_of(CC, "-shared", "-fPIC", *flag.split(), source, "-o", components / f"{name}.so")
        crash = self.write("crash.c", "void skua_component_v1(void) { __builtin_trap(); }")
        self.output_of(CC, "-shared", "-fPIC", crash, "-o", components / "crashing.so")
        output = self.output_of(self.info)
        self.assertIn("  crashing: does not load: it crashes\n", output)
        self.assertIn(f"Prefix: {self.prefix}\n", output)
        self.assertIn("  willing: loads\n", output)
        self.assertIn("  unwilling: does not load: 64K\n", output)
        self.assertRegex(output, "old: does not load: .* is not a component of this version")
        self.assertRegex(output, "broken: does not load: .*broken.so: ")

    def test_faults_give_one_line(self) -> None:
        self.assert_fails(self.run_command(self.info, "--frob"), 1, "unexpected argument --frob")
        own = self.write(".config/skua/params.conf", "\nlanes = 0\n")
        self.assert_fails(self.run_command(self.info, "--params"), 1, f"{own}:2: lanes is '0'")
