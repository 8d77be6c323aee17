import { append, bash, edit, write } from "./job.ts";
import { prove } from "./prove.ts";

const PYTEST = "pytest==8.4.2";
const files = { ".gitignore": ".venv\n__pycache__\n*.egg-info\n*.so\nbuild\n" };

const unpack = (name, version) => `
  python3 -m pip download --quiet --no-deps --no-binary ${name} --dest ~/sdist ${name}==${version}
  tar -xzf ~/sdist/*.tar.gz --strip-components 1`;

const editable = (venv, ...packages) => `
  python3 -m venv ${venv}
  ${venv}/bin/pip install --quiet --editable . ${PYTEST} ${packages.join(" ")}`;

/** Adds a name to the package, and a test that imports it. */
const addName = (name) => [
  append(`src/${name}/__init__.py`, "ADDED = True"),
  write("tests/test_added.py", `from ${name} import ADDED\n\n\ndef test_added():\n    assert ADDED\n`),
];

// The packages are in src/, so their tests reach them only through the editable install.
const inside = {
  files,
  setUp: unpack("itsdangerous", "2.2.0") + editable(".venv", "freezegun==1.5.5"),
  check: ".venv/bin/pytest",
  activated: { venv: "project/.venv", check: "pytest" },
  good: addName("itsdangerous"),
  broken: [edit("src/itsdangerous/encoding.py", '.lstrip(b"\\x00")', "")],
  failure: /FAILED tests\/test_itsdangerous\/test_encoding\.py::test_int_bytes/,
};

const inHome = {
  check: "~/venv/bin/pytest",
  activated: { venv: "venv", check: "pytest" },
  untouched: "find ~/venv -printf '%p %s %T@\\n'",
};

const outside = {
  ...inHome,
  files,
  setUp: unpack("cachetools", "5.5.2") + editable("~/venv"),
  good: addName("cachetools"),
  broken: [edit("src/cachetools/keys.py", "    key += tuple(type(v) for v in args)\n", "")],
  failure: /FAILED tests\/test_keys\.py::CacheKeysTest::test_typedkey/,
  withoutBubblewrap: "merges",
};

/** The package `shapes`, whose files are in `folder`. */
const installed = (folder) => ({
  ...inHome,
  files: {
    ...files,
    "pyproject.toml": `[project]
name = "shapes"
version = "1"
[tool.setuptools]
packages = ["shapes"]
package-dir = { shapes = "${folder}" }
`,
    [`${folder}/__init__.py`]: "def area(side):\n    return side * side\n\n\n# More can follow.\n",
    "tests/test_area.py": "from shapes import area\n\n\ndef test_area():\n    assert area(3) == 9\n",
  },
  setUp: editable("~/venv"),
  good: [append(`${folder}/__init__.py`, "ADDED = True")],
  broken: [edit(`${folder}/__init__.py`, "side * side", "side + side + 1")],
  failure: /FAILED tests\/test_area\.py/,
});

const testOf = (claim) => `import multiprocessing, unittest
from shapes import square

class Test(unittest.TestCase):
    def test_area(self):
        ${claim}
`;

const small = (claim) => ({
  files: {
    ...files,
    "shapes/__init__.py": "",
    "shapes/square.py": "def area(side):\n    return side * side\n",
    "test_area.py": testOf(claim),
  },
  check: "python3 -m unittest",
  failure: /FAIL: test_area/,
});

const plain = small("self.assertEqual(square.area(3), 9)");
const broken = [edit("shapes/square.py", "side * side", "side + side + 1")];

prove({
  "a venv in the checkout": inside,
  "a venv outside the checkout": outside,

  "a venv outside the checkout, and a flat layout": { ...installed("shapes"), withoutBubblewrap: "merges" },

  // No import path finds this package, since its folder has another name.
  "a venv outside the checkout, and a renamed package": {
    ...installed("lib"),
    withoutBubblewrap: "is refused",
  },

  "uv, with a compiled extension": {
    withoutBubblewrap: "merges",
    files,
    setUp: `python3 -m pip install --quiet --ignore-installed --target ~/.local uv==0.14.0
      ${unpack("markupsafe", "3.0.2")}
      uv add --dev ${PYTEST}`,
    check: "uv run pytest",
    good: [...addName("markupsafe"), append("tests/test_added.py", "import markupsafe._speedups")],
    broken: [edit("src/markupsafe/_native.py", '"&gt;"', '">"')],
    failure: /FAILED tests\/test_escape\.py::test_escape\[markupsafe\._native/,
  },

  "git mv of a package that has __pycache__": {
    ...plain,
    files: { ...plain.files, "colours/__init__.py": "RED = 1\n", "test_colours.py": "from colours import RED\n" },
    good: [
      bash("git mv colours colors"),
      edit("test_colours.py", "colours", "colors"),
      // If the old folder were left with its cache, Python would still import it.
      bash("test ! -e colours && echo 'BLUE = 2' >> colors/__init__.py"),
    ],
    broken,
    restore: "rm -rf colors",
  },

  "a check that uses forkserver": {
    ...small(
      'with multiprocessing.get_context("forkserver").Pool(1) as pool: self.assertEqual(pool.map(square.area, [3]), [9])',
    ),
    good: [append("shapes/__init__.py", "ADDED = True"), write("test_added.py", "from shapes import ADDED\n")],
    broken,
  },
});
