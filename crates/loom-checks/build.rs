fn main() {
    // Only this crate's copies of the sources use loom's atomics, so nothing else is built twice.
    println!("cargo::rustc-cfg=loom");
}
