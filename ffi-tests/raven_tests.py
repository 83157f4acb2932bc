"""Runs the tests of a checkout of Raven 1.0.0_alpha1 through `Tenon.Raven`: `python -m raven_tests CHECKOUT`.

It needs Alcotest. An expected exception counts whatever its text is, and Raven's interfaces must be ours or narrower.
"""

import argparse
import re
import subprocess
import tempfile
from pathlib import Path

from toolchains import dune, ocaml_variables

SUITES = {
    "nx": [
        "basics",
        "extended_dtypes",
        "fft",
        "indexing",
        "linalg",
        "manipulation",
        "neural_net",
        "ops",
        "sanity",
        "sorting",
    ],
    "rune": ["autodiff", "gradcheck", "jvp", "rng", "vmap"],
}
# The libraries of Raven's that its tests name beside Nx and Rune, as far as Tenon has them.
PRELUDE = """include Tenon.Raven
module Nx_core = struct module Dtype = struct include Nx type ('a, 'b) t = ('a, 'b) dtype end end
module Bigarray_ext = Bigarray
module Alcotest = struct
  include Alcotest
  let check_raises name expected f =
    match f () with
    | () -> failf "%s: nothing was raised" name
    | exception found when Printexc.exn_slot_id found = Printexc.exn_slot_id expected -> ()
end
"""
# They ask about dtypes alone, through functions that neither Nx nor Rune has.
OF_NX_CORE = re.compile(r"let test_dtype_(properties|min_max_values) \(\) =.*?\n\n(?=let|\(\* [=─])", re.S)
INNERMOST_COMMENT = re.compile(r"\(\*(?:(?!\(\*).)*?\*\)", re.S)


def narrower(interface: Path, module: str) -> str:
    """OCaml that compiles only if `module` has each value of the interface. Its types are taken from ours."""
    code, comments = interface.read_text(), 1
    while comments:
        code, comments = INNERMOST_COMMENT.subn("", code)
    items = re.split(r"\n *(?=(?:val|type|module|end|include)\b)", code)
    kept = [item for item in items if item.startswith(("val", "end")) or re.match(r"module \w+ : sig", item)]
    values = "\n".join(kept).replace("Vmap.", "").replace("module Rng : sig", "module Rng : sig type key")
    return f"open {module}\nmodule _ : sig\n{values}\nend = {module}\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    checkout = parser.parse_args().checkout
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        programs = {
            f"{library}_{suite}": checkout / library / "test" / f"test_{'nx_' * (library == 'nx')}{suite}.ml"
            for library, suites in SUITES.items()
            for suite in suites
        }
        supports = checkout / "nx/test/test_nx_support.ml", checkout / "rune/test/support/test_rune_support.ml"
        for stem, path in [*programs.items(), *((path.stem, path) for path in supports)]:
            source = OF_NX_CORE.sub(r'let test_dtype_\1 () = failwith "Nx_core"\n', path.read_text())
            (folder / f"{stem}.ml").write_text(f"open Prelude\n{source}")
        (folder / "prelude.ml").write_text(PRELUDE)
        interfaces = [narrower(checkout / f"{name.lower()}/lib/{name.lower()}.mli", name) for name in ("Nx", "Rune")]
        (folder / "interfaces.ml").write_text("open Prelude\n" + "".join(interfaces))
        (folder / "dune-project").write_text("(lang dune 2.9)")
        names = " ".join(programs)
        (folder / "dune").write_text(
            f"(executables (names interfaces {names}) (flags -w -a) (libraries tenon alcotest))"
        )

        dune(folder, "interfaces")
        for program in programs:
            command = [dune(folder, program), "--color=never", "--show-errors"]
            report = subprocess.run(command, cwd=folder, env=ocaml_variables(), capture_output=True, text=True).stdout
            lines = re.findall(r"^[ >] +\[(OK|FAIL)\] +(.*)", report, re.M)
            failures = [" ".join(case.split()) for outcome, case in lines if outcome == "FAIL"]
            print(f"{program}: {len(lines) - len(failures)} of {len(lines)}", *failures, sep="\n    ")


if __name__ == "__main__":
    main()
