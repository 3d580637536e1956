//! Builds the workspace's components from a build script.
//!
//! A component is a `[[bin]]` with `required-features = ["component"]`. The feature gates only that
//! binary, so the package's library still links into native and monolithic builds.
//! A file `driver.toml` beside its manifest is the description that makes it a driver of the catalogue.

#![deny(missing_docs)]

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use cargo_metadata::{MetadataCommand, Package};
use wasm_encoder::{CustomSection, Section};

const TARGET: &str = "wasm32-unknown-unknown";
const PROFILE: &str = "guest";
const DESCRIPTION: &str = "driver.toml";
const DESCRIPTION_SECTION: &str = "usbstack-driver";
const FEATURE: &str = "component";

/// Builds each component whose package lies under `folder`, a path from the workspace's root.
/// `$OUT_DIR/components.rs` is then a `&[(&str, &[u8])]` of their names and bytes, and
/// `$OUT_DIR/descriptions.rs` a `&[(&str, &str)]` of the drivers' names and descriptions.
pub fn build(folder: &str) -> Result<()> {
    require_target()?;
    let metadata = MetadataCommand::new().no_deps().exec()?;
    let root = &metadata.workspace_root;
    for input in [folder, "components", "wit", "Cargo.toml", "Cargo.lock"] {
        println!("cargo::rerun-if-changed={}", root.join(input));
    }
    let in_folder = |package: &&Package| package.manifest_path.starts_with(root.join(folder));
    let packages: Vec<_> = metadata.packages.iter().filter(in_folder).filter(|p| components(p).count() > 0).collect();

    let out = PathBuf::from(env::var_os("OUT_DIR").context("OUT_DIR is not set")?);
    let target_dir = guests_folder(&out)?;
    compile(&packages, &target_dir)?;

    let mut names: Vec<_> =
        packages.iter().flat_map(|&package| components(package).map(move |name| (name, package))).collect();
    names.sort_unstable_by_key(|(name, _)| *name);
    let (mut table, mut descriptions) = (String::from("&[\n"), String::from("&[\n"));
    for (name, package) in names {
        let file = format!("{name}.wasm");
        let component = out.join(&file);
        let description = package.manifest_path.with_file_name(DESCRIPTION);
        encode(&target_dir.join(TARGET).join(PROFILE).join(&file), description.as_ref(), &component)
            .with_context(|| format!("cannot make a component of {name}"))?;
        writeln!(table, "({name:?}, include_bytes!({component:?})),")?;
        if description.exists() {
            writeln!(descriptions, "({name:?}, {:?}),", fs::read_to_string(description)?)?;
        }
    }
    fs::write(out.join("descriptions.rs"), descriptions + "]")?;
    Ok(fs::write(out.join("components.rs"), table + "]")?)
}

fn components(package: &Package) -> impl Iterator<Item = &str> {
    let targets = package.targets.iter().filter(|target| target.is_bin() && target.required_features == [FEATURE]);
    targets.map(|target| target.name.as_str())
}

/// The outer cargo holds the lock on its own folder. This one sits beside its profiles and targets, which share it.
fn guests_folder(out: &Path) -> Result<PathBuf> {
    let profiles = out.ancestors().nth(4).context("OUT_DIR is not inside a target folder")?;
    let is_for_one_target = profiles.ends_with(env::var("TARGET")?);
    Ok(if is_for_one_target { profiles.with_file_name("guests") } else { profiles.join("guests") })
}

fn ask_rustc(arguments: &[&str]) -> Result<String> {
    let output = Command::new(env::var_os("RUSTC").context("RUSTC is not set")?).args(arguments).output()?;
    Ok(String::from_utf8(output.stdout)?.trim().into())
}

/// A panic names its source file. These flags keep the builder's folders out of that, so that every build gives the same bytes.
fn path_flags() -> Result<String> {
    let mut renames = Vec::new();
    // With rust-src installed, rustc names that copy in place of the standard library's own path.
    let version = ask_rustc(&["--version", "--verbose"])?;
    let commit = version.lines().find_map(|line| line.strip_prefix("commit-hash: ")).context("rustc has no commit")?;
    let sources = Path::new(&ask_rustc(&["--print", "sysroot"])?).join("lib/rustlib/src/rust");
    renames.push((sources, format!("/rustc/{commit}")));

    let all = MetadataCommand::new().other_options(["--filter-platform".into(), TARGET.into()]).exec()?;
    let fetched = all.packages.iter().filter(|package| package.source.is_some());
    let holders = BTreeSet::from_iter(fetched.filter_map(|package| package.manifest_path.ancestors().nth(2)));
    renames.extend(holders.into_iter().map(|holder| (holder.into(), "/crates".into())));
    let flags = renames.iter().map(|(from, to)| format!("--remap-path-prefix={}={to}", from.display()));
    Ok(Vec::from_iter(flags).join("\x1f"))
}

fn require_target() -> Result<()> {
    ensure!(
        Path::new(&ask_rustc(&["--print", "target-libdir", "--target", TARGET])?).is_dir(),
        "this Rust has no {TARGET} target; run `rustup target add {TARGET}`, or build with ./justw"
    );
    Ok(())
}

fn compile(packages: &[&Package], target_dir: &Path) -> Result<()> {
    let mut cargo = Command::new(env::var_os("CARGO").context("CARGO is not set")?);
    cargo.args(["build", "--bins", "--target", TARGET, "--profile", PROFILE, "--features", FEATURE]);
    cargo.arg("--target-dir").arg(target_dir);
    for package in packages {
        cargo.args(["--package", &package.name]);
    }
    // The outer build's flags are meant for the host, and its wrapper may be clippy.
    cargo.env("CARGO_ENCODED_RUSTFLAGS", path_flags()?).env_remove("RUSTC_WORKSPACE_WRAPPER").env_remove("CLIPPY_ARGS");
    ensure!(cargo.status()?.success(), "the components did not compile");
    Ok(())
}

fn encode(module: &Path, description: &Path, component: &Path) -> Result<()> {
    let modified = |path: &Path| fs::metadata(path).and_then(|metadata| metadata.modified()).ok();
    if modified(component) > modified(module).max(modified(description)) {
        return Ok(());
    }
    let mut bytes = wit_component::ComponentEncoder::default().module(&fs::read(module)?)?.encode()?;
    if description.exists() {
        CustomSection { name: DESCRIPTION_SECTION.into(), data: fs::read(description)?.into() }.append_to(&mut bytes);
    }
    Ok(fs::write(component, bytes)?)
}
