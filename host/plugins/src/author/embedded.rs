//! The contract, the SDKs and the templates, as paths with their content.

use super::Language;

type Files = &'static [(&'static str, &'static str)];

/// Embeds files under the repository's folder `$root`.
macro_rules! files {
    ($root:literal: $($path:literal),+ $(,)?) => {
        &[$(($path, include_str!(concat!("../../../../", $root, $path)))),+]
    };
}

/// What a plugin builds against.
pub(super) fn support(language: Language) -> impl Iterator<Item = (&'static str, &'static str)> {
    let contract: Files = files!("": "wit/exports.wit", "wit/host.wit", "wit/page.wit", "wit/worlds.wit");
    let sdk: Files = match language {
        Language::Rust => files!("":
            "sdk-guest/macros/Cargo.toml",
            "sdk-guest/macros/src/lib.rs",
            "sdk-guest/rust/Cargo.toml",
            "sdk-guest/rust/src/error.rs",
            "sdk-guest/rust/src/exports.rs",
            "sdk-guest/rust/src/host.rs",
            "sdk-guest/rust/src/lib.rs",
            "sdk-guest/rust/src/page.rs",
            "sdk-guest/rust/src/providers.rs",
        ),
        Language::Js => files!("":
            "sdk-guest/js/build.mjs",
            "sdk-guest/js/contract.d.ts",
            "sdk-guest/js/exports.ts",
            "sdk-guest/js/host.ts",
            "sdk-guest/js/index.ts",
            "sdk-guest/js/page.ts",
        ),
        Language::Python => files!("":
            "sdk-guest/python/civetta/__init__.py",
            "sdk-guest/python/civetta/declare.py",
            "sdk-guest/python/civetta/host.py",
            "sdk-guest/python/civetta/page.py",
            "sdk-guest/python/civetta/schema.py",
            "sdk-guest/python/civetta_exports.py",
        ),
    };
    contract.iter().chain(sdk).copied()
}

/// A new plugin's files. Those that would affect this repository are kept with `.in` after their names.
pub(super) fn template(language: Language) -> impl Iterator<Item = (&'static str, &'static str)> {
    let common: Files = files!("sdk-guest/templates/common/": ".gitignore.in", "plugin.toml", "tests/cases.toml", "tests/pages/hello.html");
    let own: Files = match language {
        Language::Rust => files!("sdk-guest/templates/rust/": "Cargo.toml.in", "src/lib.rs"),
        Language::Js => files!("sdk-guest/templates/js/": "package.json.in", "tsconfig.json.in", "src/index.ts"),
        Language::Python => files!("sdk-guest/templates/python/": "plugin.py"),
    };
    common.iter().chain(own).map(|(path, content)| (path.trim_end_matches(".in"), *content))
}
