import { append, edit, write } from "./job.ts";
import { prove } from "./prove.ts";

const c = {
  files: {
    "add.c": "int add(int a, int b) { return a + b; }\n",
    "more.c": "int one(void) { return 1; }\n",
    "test.c": `#include <assert.h>
#include "generated.h"
int add(int, int);
int main(void) {
  assert(add(2, 3) == FIVE);
  return 0;
}
`,
  },
  good: [
    append("more.c", "int two(void) { return 2; }"),
    edit("test.c", "  return 0;", "  int two(void);\n  assert(two() == 2);\n  return 0;"),
  ],
  broken: [edit("add.c", "a + b", "a - b")],
  failure: /Assertion .add\(2, 3\) == FIVE' failed/,
};

const make = {
  ...c,
  files: {
    ...c.files,
    ".gitignore": "*.o\n/test\ngenerated.h\n",
    configure: "echo '#define FIVE 5' > generated.h\n",
    Makefile: "check: test\n\t./test\ntest: test.o add.o more.o\ntest.o: generated.h\n",
  },
  setUp: "sh configure",
  check: "make check",
};

const cmake = (build) => ({
  ...c,
  files: {
    ...c.files,
    ".gitignore": "build\n",
    "generated.h.in": "#define FIVE @FIVE@\n",
    "CMakeLists.txt": `cmake_minimum_required(VERSION 3.20)
project(math C)
configure_file(generated.h.in generated.h)
add_executable(tests test.c add.c more.c)
target_include_directories(tests PRIVATE \${PROJECT_BINARY_DIR})
enable_testing()
add_test(NAME tests COMMAND tests)
`,
  },
  setUp: `cmake -B ${build} -DFIVE=5`,
  check: `cmake --build ${build} && ctest --test-dir ${build} --output-on-failure`,
});

prove({
  cargo: {
    files: {
      ".gitignore": "target\n",
      "Cargo.toml": '[package]\nname = "math"\nversion = "0.1.0"\nedition = "2021"\n',
      "src/lib.rs": "pub fn add(a: i32, b: i32) -> i32 {\n    a + b\n}\n",
      "tests/add.rs": "#[test]\nfn adds() { assert_eq!(math::add(2, 3), 5); }\n",
    },
    setUp: "cargo build",
    check: "cargo test",
    good: [
      append("src/lib.rs", "pub const TWO: i32 = 2;"),
      write("tests/two.rs", "#[test]\nfn two() { assert_eq!(math::TWO, 2); }\n"),
    ],
    broken: [edit("src/lib.rs", "a + b", "a - b")],
    failure: /test adds \.\.\. FAILED/,
  },

  Go: {
    files: {
      "go.mod": "module example.com/math\n\ngo 1.19\n",
      "add.go": "package math\n\nfunc Add(a, b int) int {\n\treturn a + b\n}\n",
      "add_test.go":
        'package math\n\nimport "testing"\n\nfunc TestAdd(t *testing.T) { if Add(2, 3) != 5 { t.Fail() } }\n',
    },
    check: "go test ./...",
    good: [append("add.go", "const Two = 2"), write("two_test.go", "package math\n\nvar _ = Two\n")],
    broken: [edit("add.go", "a + b", "a - b")],
    failure: /--- FAIL: TestAdd/,
  },

  "CMake, configured in an ignored folder": { ...cmake("build"), withoutBubblewrap: "merges" },

  "CMake, configured outside the checkout": { ...cmake("~/build"), sharesBuild: true, withoutBubblewrap: "is refused" },

  "make, with objects beside the source and a generated header": make,

  // The user's objects are then newer than the child's source, so make could find nothing to do.
  "make, when the user rebuilds after the child's edit": { ...make, meanwhile: "make --always-make check" },
});
