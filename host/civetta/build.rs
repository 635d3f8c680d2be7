//! Lays the binary out so that a process keeps less of it in memory.

use std::env::var;
use std::process::Command;

/// Older versions of the GNU C library cannot load packed relocations.
const FIRST_GLIBC: [u32; 2] = [2, 36];
/// Parts of the names of functions that run only at the start.
const STARTING: &str = "clap_builder";
/// The same for functions that browsing does not need.
const OPTIONAL: &str = "async_nats axum civetta..client civetta..server civetta6client civetta6server civetta_agent \
    civetta_plugins..host civetta_plugins..runtime civetta_plugins4host civetta_plugins7runtime civetta_shop civetta_store \
    civetta_workflow cranelift genai http hyper lettre object_store oci_ reqwest rustls sqlx toml tower tungstenite \
    wasmparser wasmtime wit_";

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if var("HOST") != var("TARGET") {
        return;
    }
    // Unpacked, they are 4 MB that each process reads at its start.
    if glibc_version().is_some_and(|version| version[..] >= FIRST_GLIBC[..]) {
        println!("cargo::rustc-link-arg-bins=-Wl,-z,pack-relative-relocs");
    }
    if var("PROFILE").is_ok_and(|profile| profile == "release") && links_with_rusts_own_linker() {
        group_functions();
    }
}

fn glibc_version() -> Option<Vec<u32>> {
    var("TARGET").ok().filter(|target| target.ends_with("-linux-gnu"))?;
    let said = String::from_utf8(Command::new("getconf").arg("GNU_LIBC_VERSION").output().ok()?.stdout).ok()?;
    said.trim().strip_prefix("glibc ")?.split('.').map(|number| number.parse().ok()).collect()
}

/// Some others, such as mold, take no linker script.
fn links_with_rusts_own_linker() -> bool {
    let is_chosen =
        var("RUSTC_LINKER").is_ok() || var("CARGO_ENCODED_RUSTFLAGS").is_ok_and(|flags| flags.contains("link"));
    !is_chosen && var("TARGET").is_ok_and(|target| target == "x86_64-unknown-linux-gnu")
}

/// Linux maps code in runs of 64 KiB or more, so a function that is used brings its neighbours into memory.
fn group_functions() {
    let patterns = |names: &str| names.split(' ').map(|name| format!(".text.*{name}* ")).collect::<String>();
    let (starting, optional) = (patterns(STARTING), patterns(OPTIONAL));
    let groups = format!(".text.starting : {{ *({starting}) }} .text.optional : {{ *({optional}) }}");
    let script = format!("{}/groups.ld", var("OUT_DIR").expect("cargo sets it"));
    std::fs::write(&script, format!("SECTIONS {{ {groups} }} INSERT BEFORE .text;")).expect("cargo made the folder");
    println!("cargo::rustc-link-arg-bins=-T{script}");
}
